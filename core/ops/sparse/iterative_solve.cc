// iterative_solve: A x = b by CG or BiCGSTAB, as core/sparse/krylov.h does them.
//
// For each item, kernels go in this order:
//   1. NaN or Inf in any entry, in b or in x0 gives kInfoNotFinite.
//   2. The preconditioner is computed, with a tolerance of 0, and its `info` is the item's. Jacobi's singularities are
//      those of the diagonal. "None" divides by a power of two near A's largest part, which keeps the sums in range.
//   3. Each column of b, and of x0, is divided by a power of two near b's largest part, solved, and multiplied back. A
//      column of zeros has the solution 0 whatever the guess.
// After a failure in 1 or 2, x and the residual are NaN and there were no iterations. A residual that is NaN is the
// largest, and has not converged.
//
// `item_flops` is for a typical number of iterations, so kernels must poll `check_stop`.
#include <algorithm>
#include <limits>

#include "core/ops/families.h"
#include "core/ops/sparse/sparse.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

constexpr int64_t kTypicalIterations = 30;
constexpr int64_t kMostIterations = std::numeric_limits<int32_t>::max();

double PreconditionerFlops(Preconditioner preconditioner, DType dtype, const PatternInfo& pattern) {
  if (preconditioner == Preconditioner::kIlu0) return Ilu0Flops(dtype, pattern);
  return preconditioner == Preconditioner::kIc0 ? Ic0Flops(dtype, pattern) : pattern.rows;
}

double IterationFlops(const IterativeSettings& settings, DType dtype, const PatternInfo& pattern) {
  constexpr double kVectorPasses = 6;
  const bool substitutes = settings.preconditioner >= Preconditioner::kIlu0;
  const double terms = (substitutes ? 2.0 : 1.0) * pattern.entries + kVectorPasses * pattern.rows;
  return (settings.method == IterativeMethod::kCg ? 1 : 2) * RealFlops(dtype, terms, terms);
}

absl::Status Infer(const Attributes& attributes, Binding& binding) {
  LINALG_RETURN_IF_ERROR(CheckThreshold(attributes, "rtol"));
  if (const int64_t most = attributes.Get<int64_t>("max_iterations").value_or(0); most < 0 || most > kMostIterations) {
    return Error(Reason::kInvalidParameter, "max_iterations must be from 0 to 2^31 - 1, but is {}", most);
  }
  const PatternInfo& pattern = binding.patterns[0];
  const auto settings = IterativeSettings::From(attributes, pattern.rows);
  const double iteration_flops = IterationFlops(settings, binding.dtype, pattern) * binding.size('k');
  const int64_t typical = std::min<int64_t>(settings.max_iterations, kTypicalIterations);
  binding.item_flops =
      PreconditionerFlops(settings.preconditioner, binding.dtype, pattern) + (typical + 1) * iteration_flops;
  binding.spare_item_flops = (settings.max_iterations - typical) * iteration_flops;
  return absl::OkStatus();
}

}  // namespace

IterativeSettings IterativeSettings::From(const Attributes& attributes, int64_t order) {
  const int64_t usual_iterations = std::min<int64_t>(10 * order, 10'000);
  return {attributes.At<IterativeMethod>("method"), attributes.At<Preconditioner>("preconditioner"),
          attributes.Get<double>("rtol"),
          static_cast<int32_t>(attributes.Get<int64_t>("max_iterations").value_or(usual_iterations))};
}

std::span<const Operation> IterativeOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "iterative_solve",
       .doc = "a x = b for a sparse a, by CG or BiCGSTAB.",
       .signature = Signature("a.values(s) a.pattern(n,n):pattern b(n,k?) [x0(n,k?)] -> "
                              "x(n,k?) info():i32 iterations():i32 residual():f64"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Choice("method", "cg needs a Hermitian positive definite a.", {"cg", "bicgstab"},
                                        IterativeMethod::kBicgstab),
                      attribute::Choice("preconditioner", "Computed for each item.", {"none", "jacobi", "ilu0", "ic0"},
                                        Preconditioner::kNone),
                      attribute::Number(
                          "rtol",
                          "The goal for the relative residual. Absent goes on until x is as good as a direct solve's."),
                      attribute::Integer("max_iterations", "Absent is 10 n, but at most 10,000.")},
       .infer = Infer,
       .failure = {"the preconditioner's k-th pivot is missing or unusable"}},
  };
  return kRows;
}

}  // namespace linalg
