#include "core/ops/solvers/report.h"

#include "core/ops/registry.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {
namespace {

template <bool kPositive>
absl::Status Complete(const Attributes& attributes, Binding& binding) {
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

const Operation& SolveWithReportOperation() {
  static const Operation kOperation{
      .name = "solve_with_report",
      .signature =
          Signature("a(n,n)^trans b(n,k?) -> x(n,k?) info():i32 backward_error():f64 rcond():f64 error_bound():f64"),
      .dtypes = kFullPrecisionDTypes,
      .complete = Complete</*kPositive=*/false>};
  return kOperation;
}

const Operation& PositiveSolveWithReportOperation() {
  static const Operation kOperation{
      .name = "positive_solve_with_report",
      .signature = Signature("a(n,n) b(n,k?) -> x(n,k?) info():i32 backward_error():f64 rcond():f64 error_bound():f64"),
      .dtypes = kFullPrecisionDTypes,
      .complete = Complete</*kPositive=*/true>};
  return kOperation;
}

}  // namespace linalg
