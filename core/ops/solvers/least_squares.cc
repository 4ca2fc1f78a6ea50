#include "core/ops/solvers/least_squares.h"

#include "core/ops/decompositions/decompositions.h"
#include "core/ops/families.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Infer(const Attributes& attributes, Binding& binding) {
  const double m = std::max(binding.size('m'), binding.size('n'));
  const double n = std::min(binding.size('m'), binding.size('n'));
  const double k = binding.size('k');
  // The leading terms of geqrf, ormqr and trsm in LAPACK Working Note 41.
  const double factoring = m * n * n - n * n * n / 3;
  const double terms = factoring + k * (2 * m * n - n * n / 2);
  // A wide matrix is factored once to judge its rank, and once more with Q.
  const double further = attributes.At<bool>("min_norm")         ? SvdFlops(binding.dtype, m, n, n)
                         : binding.size('m') < binding.size('n') ? 2 * RealFlops(binding.dtype, factoring, factoring)
                                                                 : 0;
  binding.first_operand_flops = RealFlops(binding.dtype, factoring, factoring) + further;
  binding.item_flops = RealFlops(binding.dtype, terms, terms) + further;
  return CheckThreshold(attributes, "tolerance");
}

}  // namespace

std::span<const Operation> LeastSquaresOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "least_squares",
       .doc = "Minimizes the 2-norm of each column of a x - b, and of such solutions gives the shortest.",
       .signature = Signature("a(m,n) b(m,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Number("tolerance",
                                        "An item fails if its matrix, with columns (or rows, if they are fewer) scaled "
                                        "to length 1, has a singular "
                                        "value of at most this. Absent is 4 sqrt(max(m, n)) times machine epsilon. "
                                        "With min_norm, it is rtol of pinv."),
                      attribute::Bool("min_norm", "Solves a rank-deficient item too, by its singular values.")},
       .infer = Infer,
       .failure = {"the first k columns, or rows if they are fewer, show the matrix to be rank deficient"}},
  };
  return kRows;
}

}  // namespace linalg
