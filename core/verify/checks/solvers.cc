// Factorizations and solves, by the ratios of LAPACK's tests. Norms are 1-norms of the sampled rows, and u is the unit
// roundoff, times n / 1024 beyond that order.
#include <algorithm>
#include <array>
#include <numbers>

#include "core/verify/checks/elimination.h"
#include "core/verify/checks/residuals.h"

namespace linalg::verify {
namespace {

using enum Inputs;

// |b - a x| / (|a| |x| u), for each column.
Real SolutionError(const Item& item, const Matrix& a) {
  const Indices sampled = item.Columns(item.results[0].cols());
  const std::vector<Line> x = item.results[0].Columns(sampled);
  const std::vector<Line> b = item.operands.back().Columns(sampled);
  const Residuals residuals(item, a, x, [&](int64_t i, size_t s) { return b[s][i]; });
  Real worst = 0;
  for (size_t s = 0; s < x.size(); ++s) {
    worst = Worse(worst, Ratio(residuals.norms[s], residuals.a_norm * OneNorm(x[s]) * Roundoff(a.dtype, a.rows())));
  }
  return worst;
}

// The same for left right x = b, one column at a time.
Real FactoredSolutionError(const Item& item, const Matrix& left, const Matrix& right, const Line& x, const Line& b) {
  const int64_t n = left.rows();
  std::vector<Line> y = {Line(n)};
  const Real right_norm = VisitRows(right, SpreadIndices(n, n, 0), [&](int64_t i, const Line& row) {
    y[0][i] = Scalar(Dot(item.dtype(), row.data(), x.data(), n));
  });
  const Residuals residuals(item, left, y, [&](int64_t i, size_t /*s*/) { return b[i]; });
  return Ratio(residuals.norms[0], residuals.a_norm * right_norm * OneNorm(x) * Roundoff(item.dtype(), n));
}

// |left right - a| / (n |a| u), where `order` gives the row of `a` for each of the product's.
Real FactorError(const Item& item, const Matrix& left, const Matrix& right, const Matrix& a, const Indices& order,
                 int64_t n) {
  const Indices sampled = item.Columns(a.cols());
  const std::vector<Line> columns = right.Columns(sampled);
  const std::vector<Line> wanted = a.Columns(sampled);
  std::vector<Real> errors(sampled.size());
  std::vector<Real> sums(sampled.size());
  for (const int64_t i : item.Rows(a.rows())) {
    const Line row = left.Row(i);
    for (size_t s = 0; s < sampled.size(); ++s) {
      const Scalar element = wanted[s][order[i]];
      errors[s] += Modulus(Dot(a.dtype, row.data(), columns[s].data(), std::min(i, sampled[s]) + 1) - Wide(element));
      sums[s] += Modulus(element);
    }
  }
  return Ratio(Largest(errors), n * Largest(sums) * Roundoff(a.dtype, a.cols()));
}

Real LuFactorError(const Item& item) {
  const Matrix& lu = item.results[0];
  const std::optional<Indices> order = RowOrder(item.results[1], lu.rows());
  if (!order) return kWrong;
  // A complex pivot that wins by |re| + |im| may lose by modulus.
  const double most = (IsComplex(lu.dtype) ? std::numbers::sqrt2 : 1) * (1 + 16 * UnitRoundoff(lu.dtype));
  const Matrix lower = lu.Triangular(Triangle::kLower, /*unit=*/true);
  for (const Line& column : lower.Columns(item.from_vendor ? Indices() : item.Columns(lu.cols()))) {
    if (std::ranges::any_of(column, [&](Scalar multiplier) { return Modulus(multiplier) > most; })) return kWrong;
  }
  return FactorError(item, lower, lu.Triangular(Triangle::kUpper), item.operands[0], *order, lu.cols());
}

Real LuSolveError(const Item& item) {
  const Transpose trans = item.options.trans;
  if (!item.shortcuts.empty()) return SolutionError(item, item.shortcuts[0].After(trans));
  const Matrix lower = item.operands[0].Triangular(Triangle::kLower, /*unit=*/true).After(trans);
  const Matrix upper = item.operands[0].Triangular(Triangle::kUpper).After(trans);
  const Indices order = RowOrder(item.operands[1], lower.rows()).value();
  const bool plain = trans == Transpose::kNone;
  Real worst = 0;
  for (const int64_t j : item.Columns(item.results[0].cols())) {
    Line x = item.results[0].Column(j);
    Line b = item.operands[2].Column(j);
    const Line unswapped = plain ? b : x;
    std::ranges::transform(order, (plain ? b : x).begin(), [&](int64_t i) { return unswapped[i]; });
    worst = Worse(worst, FactoredSolutionError(item, plain ? lower : upper, plain ? upper : lower, x, b));
  }
  return worst;
}

// The L of a = L L^H, with all that is stored beside it.
Matrix LowerFactor(const Item& item, const Matrix& factor) {
  return factor.After(item.options.triangle == Triangle::kLower ? Transpose::kNone : Transpose::kConjugateTranspose);
}

Matrix General(const Item& item) { return item.operands[0].After(item.options.trans); }
Matrix Positive(const Item& item) { return item.operands[0].Hermitian(item.options.triangle); }

Real CholeskyError(const Item& item) {
  const Matrix l = LowerFactor(item, item.results[0]);
  const Indices rows = item.Rows(l.rows());
  for (const int64_t i : rows) {
    const Line row = l.Row(i);
    const bool tidy =
        row[i].imag() == 0 && std::all_of(row.begin() + i + 1, row.end(), [](Scalar z) { return z == 0.0; });
    if (!(row[i].real() > 0) || !(tidy || item.from_vendor)) return kWrong;
  }
  return FactorError(item, l, l.After(Transpose::kConjugateTranspose), Positive(item),
                     SpreadIndices(l.rows(), l.rows(), 0), std::ssize(rows));
}

Real CholeskySolveError(const Item& item) {
  if (!item.shortcuts.empty()) return SolutionError(item, item.shortcuts[0]);
  const Matrix l = LowerFactor(item, item.operands[0]).Triangular(Triangle::kLower);
  Real worst = 0;
  for (const int64_t j : item.Columns(item.results[0].cols())) {
    worst = Worse(worst, FactoredSolutionError(item, l, l.After(Transpose::kConjugateTranspose),
                                               item.results[0].Column(j), item.operands[1].Column(j)));
  }
  return worst;
}

Real SolveError(const Item& item) { return SolutionError(item, General(item)); }

Real PositiveSolveError(const Item& item) { return SolutionError(item, Positive(item)); }

Real TriangularSolveError(const Item& item) {
  const Options& options = item.options;
  return SolutionError(item, item.operands[0].Triangular(options.triangle, options.unit_diagonal).After(options.trans));
}

// |I - x a| / (n |a| |x| u), for n sampled rows.
Real InverseError(const Item& item) {
  const Matrix& a = item.operands[0];
  const Indices sampled = item.Columns(a.cols());
  const std::vector<Line> columns = a.Columns(sampled);
  const Residuals residuals(item, item.results[0], columns,
                            [&](int64_t i, size_t s) { return i == sampled[s] ? 1 : 0; });
  Real a_norm = 0;
  for (const Line& column : columns) a_norm = Worse(a_norm, OneNorm(column));
  return Ratio(Largest(residuals.norms),
               residuals.rows.size() * a_norm * residuals.a_norm * Roundoff(a.dtype, a.rows()));
}

// In one pass, for a matrix whose rows each have a dominant entry, all in different columns. The inverse is taken to
// first order in the other entries, so the result is good to some tens of percent.
Real RcondOfDominant(const Matrix& a) {
  std::vector<Real> pivots(a.cols());
  std::vector<Real> inverse_norms(a.cols());
  const Real norm = VisitRows(a, SpreadIndices(a.rows(), a.rows(), 0), [&](int64_t /*i*/, const Line& row) {
    const auto dominant =
        std::max_element(row.begin(), row.end(), [](Scalar x, Scalar y) { return Abs1(x) < Abs1(y); });
    const Real pivot = pivots[dominant - row.begin()] = Modulus(*dominant);
    for (int64_t j = 0; j < a.cols(); ++j) inverse_norms[j] += Modulus(row[j]) / pivot;
  });
  for (int64_t j = 0; j < a.cols(); ++j) inverse_norms[j] /= pivots[j];
  return 1 / (norm * Largest(inverse_norms));
}

template <Matrix (*kSystem)(const Item&)>
Real ReportError(const Item& item) {
  const Matrix a = kSystem(item);
  const double backward_error = item.results[2](0).real();
  const double rcond = item.results[3](0).real();
  const double bound = item.results[4](0).real();
  const double u = Roundoff(a.dtype, a.rows());
  if (a.rows() <= std::min(Item::kLargestOrderInFull, item.most_rows)) {
    const ExactReport exact(a, item.results[0], item.operands[1]);
    if (!exact.IsBackwardError(backward_error) || !exact.IsRcond(rcond) || !exact.IsErrorBound(bound)) return kWrong;
  } else {
    // The bound allows for the rounding of the residual, and is no more than `rcond` would give.
    const bool in_range = backward_error >= 0 && rcond > 0 && rcond <= 1 + 16 * u && bound >= UnitRoundoff(a.dtype);
    if (!in_range || std::min(bound, 1.0) * rcond > kResidualLimit * a.rows() * a.rows() * u) return kWrong;
    // Kernels estimate the inverse's norm from below, so `rcond` may be far too large but not far too small.
    const Real ratio = item.purpose == Purpose::kTesting ? rcond / RcondOfDominant(a) : 1;
    if (!(ratio > 0.5 && ratio < 10)) return kWrong;
  }
  return Worse(SolutionError(item, a), backward_error / u);
}

constexpr std::array kChecks = {
    Check{.operation = "lu_factor", .inputs = kFullRank, .error = LuFactorError},
    Check{.operation = "lu_solve", .inputs = kLuFactors, .error = LuSolveError, .options = "trans"},
    Check{.operation = "solve", .inputs = kFullRank, .error = SolveError, .options = "trans"},
    Check{.operation = "cholesky", .inputs = kPositiveDefinite, .error = CholeskyError, .options = "triangle"},
    Check{
        .operation = "cholesky_solve", .inputs = kPositiveDefinite, .error = CholeskySolveError, .options = "triangle"},
    Check{
        .operation = "positive_solve", .inputs = kPositiveDefinite, .error = PositiveSolveError, .options = "triangle"},
    Check{.operation = "triangular_solve",
          .inputs = kPositiveDefinite,
          .error = TriangularSolveError,
          .options = "triangle trans unit_diagonal"},
    Check{.operation = "inverse", .inputs = kFullRank, .error = InverseError},
    Check{.operation = "det", .inputs = kUnitDeterminant, .error = DetError, .passes = kCubicPasses},
    Check{.operation = "slogdet", .inputs = kUnitDeterminant, .error = SlogdetError, .passes = kCubicPasses},
    Check{.operation = "solve_with_report",
          .inputs = kFullRank,
          .error = ReportError<General>,
          .options = "trans",
          .passes = kCubicPasses,
          .checks_reports = true},
    Check{.operation = "positive_solve_with_report",
          .inputs = kPositiveDefinite,
          .error = ReportError<Positive>,
          .options = "triangle",
          .passes = kCubicPasses,
          .checks_reports = true},
};

}  // namespace

std::span<const Check> SolverChecks() { return kChecks; }

}  // namespace linalg::verify
