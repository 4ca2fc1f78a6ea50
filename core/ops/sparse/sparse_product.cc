// sparse_gemm and sparse_gemv: alpha op(A) op(B) + beta C. Kernels see the second as the first with one column.
//
// They get A as stored and read SparseTranspose(); b comes transposed and marked `conjugate`, as for gemm. With
// alpha = 0 neither A nor b is read, and with beta = 0 c is not. Padding is never read, and a stored zero is multiplied
// like any value. An item's result does not vary from run to run.
#include "core/ops/products/product.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& attributes, std::string_view addend, Binding& binding) {
  LINALG_RETURN_IF_ERROR(CheckProductScalars(attributes, binding.dtype, addend, binding.operands[3].has_value()));
  const double terms = static_cast<double>(binding.patterns[0].entries) * binding.size('n');
  binding.item_flops = RealFlops(binding.dtype, terms, terms);
  return absl::OkStatus();
}

absl::Status CompleteGemm(const Attributes& attributes, Binding& binding) { return Complete(attributes, "c", binding); }

absl::Status CompleteGemv(const Attributes& attributes, Binding& binding) {
  binding.size('n') = 1;
  return Complete(attributes, "y", binding);
}

}  // namespace

const Operation& SparseGemmOperation() {
  static const Operation kOperation{
      .name = "sparse_gemm",
      .signature = Signature("a.values(s) a.pattern(m,k)^trans_a:pattern b(k,n)^trans_b [c(m,n)] -> c(m,n)"),
      .dtypes = kFullPrecisionDTypes,
      .complete = CompleteGemm};
  return kOperation;
}

const Operation& SparseGemvOperation() {
  static const Operation kOperation{
      .name = "sparse_gemv",
      .signature = Signature("a.values(s) a.pattern(m,k)^trans:pattern x(k) [y(m)] -> y(m)"),
      .dtypes = kFullPrecisionDTypes,
      .complete = CompleteGemv};
  return kOperation;
}

}  // namespace linalg
