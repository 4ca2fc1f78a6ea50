// gemv: alpha op(a) x + beta y. Its kernels have gemm's contract.
#include "core/ops/products/product.h"
#include "core/ops/registry.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& attributes, Binding& binding) {
  binding.size('n') = 1;
  return CompleteProduct(attributes, "y", binding);
}

}  // namespace

const Operation& GemvOperation() {
  static const Operation kOperation{.name = "gemv",
                                    .signature = Signature("a(m,k)^trans x(k) [y(m):result] -> y(m)"),
                                    .dtypes = kProductDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
