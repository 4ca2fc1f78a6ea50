#include "core/ops/solvers/report.h"

#include "core/ops/families.h"
#include "core/ops/precision.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {
namespace {

template <bool kPositive>
absl::Status Infer(const Attributes& attributes, Binding& binding) {
  if (kPositive) CheckDefaultTriangle(attributes, StoredTriangle(attributes), /*hermitian=*/true, binding);
  const int64_t n = binding.size('n');
  const double factoring = kPositive ? CholeskyFlops(binding.dtype, n) : FactorFlops(binding.dtype, n, n);
  binding.first_operand_flops = factoring + SubstitutionFlops(binding.dtype, n, 1 + 2 * kConditionRounds);
  // A residual costs as much as a substitution.
  binding.item_flops = binding.first_operand_flops +
                       SubstitutionFlops(binding.dtype, n, 2.0 * binding.size('k') + 1 + 2 * kConditionRounds);
  return absl::OkStatus();
}

}  // namespace

std::span<const Operation> ReportOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "solve_with_report",
       .doc = "solve, with each item's backward error, condition and error bound.",
       .signature = Signature("a(n,n)^trans b(n,k?) -> "
                              "x(n,k?) info():i32 backward_error():f64 rcond():f64 error_bound():f64"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Trans(), PrecisionAttribute()},
       .infer = Infer</*kPositive=*/false>,
       .failure = {"the k-th pivot is zero, or for k = n + 1 the matrix is singular to working precision"}},
      {.name = "positive_solve_with_report",
       .doc = "positive_solve, with each item's backward error, condition and error bound.",
       .signature = Signature("a(n,n) b(n,k?) -> "
                              "x(n,k?) info():i32 backward_error():f64 rcond():f64 error_bound():f64"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::ReadTriangle(), attribute::CheckTriangle()},
       .infer = Infer</*kPositive=*/true>,
       .failure = {"the leading k x k block is not positive definite; n + 1 is as for solve"}},
  };
  return kRows;
}

}  // namespace linalg
