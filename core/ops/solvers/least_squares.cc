#include "core/ops/solvers/least_squares.h"

#include "core/ops/families.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Infer(const Attributes& attributes, Binding& binding) {
  if (binding.size('m') < binding.size('n')) {
    return Error(Reason::kShapeMismatch, "a needs at least as many rows as columns, but has {} rows and {} columns",
                 binding.size('m'), binding.size('n'));
  }
  const double m = binding.size('m');
  const double n = binding.size('n');
  const double k = binding.size('k');
  // The leading terms of geqrf, ormqr and trsm in LAPACK Working Note 41.
  const double factoring = m * n * n - n * n * n / 3;
  const double terms = factoring + k * (2 * m * n - n * n / 2);
  binding.first_operand_flops = RealFlops(binding.dtype, factoring, factoring);
  binding.item_flops = RealFlops(binding.dtype, terms, terms);
  return CheckThreshold(attributes, "tolerance");
}

}  // namespace

std::span<const Operation> LeastSquaresOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "least_squares",
       .doc = "Minimizes the 2-norm of each column of a x - b, for m >= n and a of full rank.",
       .signature = Signature("a(m,n) b(m,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Number("tolerance",
                                        "An item fails if its matrix, with columns scaled to length 1, has a singular "
                                        "value of at most this. Absent is 4 sqrt(m) times machine epsilon.")},
       .infer = Infer,
       .failure = {"the first k columns show the matrix to be rank deficient"}},
  };
  return kRows;
}

}  // namespace linalg
