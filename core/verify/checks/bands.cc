#include <array>

#include "core/verify/checks/residuals.h"
#include "core/verify/reference/wide_matrix.h"

namespace linalg::verify {
namespace {

// |b - A x| / (|A| |x| u) for each column, in the 1-norm. Every row counts, since that takes only one pass.
Real BandedError(const Item& item) {
  const Matrix& ab = item.operands[0];
  const int64_t n = ab.cols();
  const Indices sampled = item.Columns(item.results[0].cols());
  const std::vector<Line> x = item.results[0].Columns(sampled);
  WideMatrix residuals = Widened(item.operands[1], sampled);
  std::vector<Real> sums(n);
  for (int64_t d = 0; d < ab.rows(); ++d) {
    const Line diagonal = ab.Row(d);
    const int64_t below = d - item.options.upper;
    for (int64_t j = std::max<int64_t>(-below, 0); j < std::min(n, n - below); ++j) {
      sums[j] += Modulus(diagonal[j]);
      for (size_t s = 0; s < x.size(); ++s) residuals[s][j + below] -= Times(diagonal[j], x[s][j]);
    }
  }
  const std::vector<Real> errors = OneNorms(residuals);
  const Real unit = Largest(sums) * Roundoff(ab.dtype, ab.rows());
  Real worst = 0;
  for (size_t s = 0; s < x.size(); ++s) worst = Worse(worst, Ratio(errors[s], unit * OneNorm(x[s])));
  return worst;
}

constexpr std::array kChecks = {
    Check{.operation = "solve_banded", .inputs = Inputs::kBand, .error = BandedError, .options = "lower upper"},
};

}  // namespace

std::span<const Check> BandChecks() { return kChecks; }

}  // namespace linalg::verify
