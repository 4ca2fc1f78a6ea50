#include <algorithm>

#include "core/ops/families.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

// solve_banded, by LU with partial pivoting, as LAPACK's gbsv.
//
// The corners of ab that lie outside the matrix may hold anything. `info` is as for solve, and is set even when b is
// empty.
absl::Status Infer(const Attributes& attributes, Binding& binding) {
  const auto lower = attributes.At<int64_t>("lower");
  const auto upper = attributes.At<int64_t>("upper");
  if (lower < 0 || upper < 0) {
    return Error(Reason::kInvalidParameter, "lower and upper must not be negative, but are {} and {}", lower, upper);
  }
  if (binding.size('d') - 1 - std::min(lower, binding.size('d')) != upper) {
    return Error(Reason::kShapeMismatch, "ab needs lower + upper + 1 rows for lower = {} and upper = {}, but has {}",
                 lower, upper, binding.size('d'));
  }
  const double n = binding.size('n');
  const double below = std::min<double>(lower, n);
  const double above = std::min<double>(1.0 * lower + upper, n);  // With what pivoting fills in.
  const double factoring = n * (below + 1) * (above + 1);
  const double terms = factoring + n * (below + above + 1) * binding.size('k');
  binding.first_operand_flops = RealFlops(binding.dtype, factoring, factoring);
  binding.item_flops = RealFlops(binding.dtype, terms, terms);
  return absl::OkStatus();
}

}  // namespace

std::span<const Operation> BandOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "solve_banded",
       .doc = "A x = b, where A(i, j) is ab(upper + i - j, j) within the band, as in SciPy.",
       .signature = Signature("ab(d,n) b(n,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Required(attribute::Integer("lower", "The diagonals below the main one.")),
                      attribute::Required(attribute::Integer("upper", "Those above it."))},
       .infer = Infer,
       .failure = {"the k-th pivot is zero, or for k = n + 1 the matrix is singular to working precision"}},
  };
  return kRows;
}

}  // namespace linalg
