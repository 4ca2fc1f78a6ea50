// least_squares, and the shortest of many solutions.
#include <array>

#include "core/verify/checks/residuals.h"
#include "core/verify/reference/spectrum.h"

namespace linalg::verify {
namespace {

// |c^H r| / (|c| s u max(1, sqrt(m / 256))) for each column c of a, with r = b - a x and s = |b| + sum |c| |x_c| in the
// 2-norm. Unlike LAPACK's ratio, it ignores the columns' scales and stays sharp for a tall matrix.
Real FullRankError(const Item& item) {
  const Matrix& a = item.operands[0];
  const int64_t m = a.rows();
  const Indices sampled = item.Columns(item.results[0].cols());
  const std::vector<Line> x = item.results[0].Columns(sampled);
  std::vector<std::vector<Wide>> residuals;
  std::vector<Real> scales;
  for (const Line& b : item.operands[1].Columns(sampled)) {
    residuals.emplace_back(b.begin(), b.end());
    scales.push_back(TwoNorm(b));
  }
  for (int64_t p = 0; p < a.cols(); ++p) {
    const Line column = a.Column(p);
    const Real length = TwoNorm(column);
    for (size_t s = 0; s < x.size(); ++s) {
      scales[s] += length * Modulus(x[s][p]);
      for (int64_t i = 0; i < m; ++i) residuals[s][i] -= Times(column[i], x[s][p]);
    }
  }
  Real worst = 0;
  for (const int64_t p : item.Rows(a.cols())) {
    const Line column = a.Column(p);
    const Real length = TwoNorm(column);
    for (size_t s = 0; s < x.size(); ++s) {
      Wide projection = 0;
      for (int64_t i = 0; i < m; ++i) projection += Times(std::conj(column[i]), residuals[s][i]);
      worst = Worse(worst, Ratio(Modulus(projection), length * scales[s]));
    }
  }
  return worst / (UnitRoundoff(a.dtype) * std::max(1.0, std::sqrt(m / 256.0)));
}

// How far x is from the span of the rows of a that count, over the angle by which that span is uncertain and
// over |x| + |b| / |a|, since x may be short by cancellation.
Real RowSpaceError(const Item& item, const WideMatrix& x, const WideMatrix& b) {
  const Matrix& a = item.operands[0];
  const int64_t size = std::max(a.rows(), a.cols());
  const WideMatrix rows = Widened(a.After(Transpose::kConjugateTranspose));
  const SingularValues values(rows);
  // A value near the cut-off may have counted.
  const int64_t rank = item.options.min_norm ? values.Above(Cutoff(item, values[0]) / 2) : std::min(a.rows(), a.cols());
  if (rank == a.cols()) return 0;
  const Real angle = rank == 0 ? 0 : (Blur(a.dtype, 1, values[0]) + values[rank]) / values[rank - 1];
  const WideMatrix outside = OutsideSpan(rows, rank, x);
  Real worst = 0;
  for (size_t s = 0; s < x.size(); ++s) {
    worst =
        Worse(worst, Ratio(Length(outside[s]), std::sqrt(size) * angle * (Length(x[s]) + Length(b[s]) / values[0])));
  }
  return worst;
}

// |a^H r| / (|a| (|b| + |a| |x|) eps sqrt(max(m, n))) in the Frobenius norm, beyond what the cut-off explains.
Real ShortestError(const Item& item) {
  const Matrix& a = item.operands[0];
  const int64_t size = std::max(a.rows(), a.cols());
  const Indices sampled = item.Columns(item.results[0].cols());
  const WideMatrix x = Widened(item.results[0], sampled);
  const WideMatrix b = Widened(item.operands[1], sampled);
  const WideMatrix projections = Product(a.After(Transpose::kConjugateTranspose), Difference(b, Product(a, x)));
  const Real norm = FrobeniusNorm(a);
  const Real cutoff = item.options.min_norm ? Cutoff(item, norm) : 0;
  Real worst = 0;
  for (size_t s = 0; s < x.size(); ++s) {
    const Real scale = std::sqrt(size) * Blur(a.dtype, 1, norm) * (Length(b[s]) + norm * Length(x[s]));
    worst = Worse(worst, Ratio(Worse(Length(projections[s]) - cutoff * Length(b[s]), 0), scale));
  }
  return item.IsSampled(std::min(a.rows(), a.cols())) ? worst : Worse(worst, RowSpaceError(item, x, b));
}

Real LeastSquaresError(const Item& item) {
  const Matrix& a = item.operands[0];
  return item.options.min_norm || a.rows() < a.cols() ? ShortestError(item) : FullRankError(item);
}

constexpr std::array kChecks = {
    Check{.operation = "least_squares",
          .inputs = Inputs::kFullRank,
          .error = LeastSquaresError,
          .options = "min_norm tolerance",
          .tied_axes = "mn",
          .tied_ratio = 2,
          .passes = 2},
};

}  // namespace

std::span<const Check> LeastSquaresChecks() { return kChecks; }

}  // namespace linalg::verify
