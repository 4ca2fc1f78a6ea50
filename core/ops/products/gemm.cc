// gemm: alpha op(a) op(b) + beta c.
//
// Kernels get a and b already transposed, with `conjugate` set as needed. With beta = 0 they must not read c, which
// may be absent; with alpha = 0 or k = 0 they must not read a or b. Half types are summed in float32 and rounded once.
#include "core/ops/products/product.h"
#include "core/ops/registry.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& attributes, Binding& binding) {
  return CompleteProduct(attributes, "c", binding);
}

}  // namespace

const Operation& GemmOperation() {
  static const Operation kOperation{.name = "gemm",
                                    .signature = Signature("a(m,k)^trans_a b(k,n)^trans_b [c(m,n):result] -> c(m,n)"),
                                    .dtypes = kProductDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
