#include "core/ops/solvers/least_squares.h"

#include "core/ops/registry.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& attributes, Binding& binding) {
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

const Operation& LeastSquaresOperation() {
  static const Operation kOperation{.name = "least_squares",
                                    .signature = Signature("a(m,n) b(m,k?) -> x(n,k?) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
