// sparse_gemm and sparse_gemv: alpha op(A) op(B) + beta C. Kernels see the second as the first with one column.
//
// They get A as stored and read SparseTranspose(); b comes transposed and marked `conjugate`, as for gemm. With
// alpha = 0 neither A nor b is read, and with beta = 0 c is not. Padding is never read, and a stored zero is multiplied
// like any value. An item's result does not vary from run to run.
#include "core/ops/families.h"
#include "core/ops/products/product.h"

namespace linalg {
namespace {

template <bool kVector>
absl::Status Infer(const Attributes& attributes, Binding& binding) {
  if (kVector) binding.size('n') = 1;
  const double terms = static_cast<double>(binding.patterns[0].entries) * binding.size('n');
  binding.item_flops = RealFlops(binding.dtype, terms, terms);
  return CheckProductScalars(attributes, binding.dtype, kVector ? "y" : "c", binding.operands[3].has_value());
}

}  // namespace

std::span<const Operation> SparseProductOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "sparse_gemm",
       .doc = "alpha op(a) op(b) + beta c, for a sparse a.",
       .signature = Signature("a.values(s) a.pattern(m,k)^trans_a:pattern b(k,n)^trans_b [c(m,n)] -> c(m,n)"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Alpha(), attribute::Beta(), attribute::Trans("trans_a"), attribute::Trans("trans_b")},
       .infer = Infer</*kVector=*/false>},
      {.name = "sparse_gemv",
       .doc = "alpha op(a) x + beta y, for a sparse a.",
       .signature = Signature("a.values(s) a.pattern(m,k)^trans:pattern x(k) [y(m)] -> y(m)"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Alpha(), attribute::Beta(), attribute::Trans()},
       .infer = Infer</*kVector=*/true>},
  };
  return kRows;
}

}  // namespace linalg
