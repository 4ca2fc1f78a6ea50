// Each check costs a few matrix-vector products, and shares no code with a back end. An operation that reads one
// triangle gets other numbers in the upper one, so that reading those shows.
#include "client/load/solver_recipes.h"

#include <array>
#include <numeric>

#include "client/load/rounding.h"

namespace linalgd::load {
namespace {

// The matrices that an operand can stand for.
using Reading = Scalar(const Matrix& a, int64_t row, int64_t col);

Scalar Whole(const Matrix& a, int64_t row, int64_t col) { return a(row, col); }
Scalar Lower(const Matrix& a, int64_t row, int64_t col) { return col <= row ? a(row, col) : 0; }
Scalar LowerAdjoint(const Matrix& a, int64_t i, int64_t j) { return std::conj(Lower(a, j, i)); }
Scalar Hermitian(const Matrix& a, int64_t row, int64_t col) { return (col <= row ? Lower : LowerAdjoint)(a, row, col); }

template <Reading kRead>
Sum Dot(const Matrix& a, int64_t row, const std::vector<Scalar>& x) {
  Sum sum;
  for (int64_t k = 0; k < a.cols; ++k) sum.Add(kRead(a, row, k) * x[k]);
  return sum;
}

template <Reading kRead>
std::vector<Scalar> ColumnOf(const Matrix& a, int64_t col) {
  std::vector<Scalar> column(a.rows);
  for (int64_t row = 0; row < a.rows; ++row) column[row] = kRead(a, row, col);
  return column;
}

template <Reading kRead>
double ProductResidual(const Matrix& a, const std::vector<Scalar>& x, const std::vector<Scalar>& wanted) {
  return ResidualError(a.dtype, wanted, [&](int64_t row) { return Dot<kRead>(a, row, x); });
}

template <Reading kRead>
double SolveError(Matrices in, Matrices out, int64_t column) {
  return ProductResidual<kRead>(in[0], out[0].Column(column), in[1].Column(column));
}

double CholeskyError(Matrices in, Matrices out, int64_t column) {
  const Matrix& l = out[0];
  const Scalar pivot = l(column, column);
  if (pivot.real() <= 0 || pivot.imag() != 0 || l.Column(column) != ColumnOf<Lower>(l, column)) return INFINITY;
  return ProductResidual<Lower>(l, ColumnOf<LowerAdjoint>(l, column), ColumnOf<Hermitian>(in[0], column));
}

double CholeskySolveError(Matrices in, Matrices out, int64_t column) {
  const Matrix& l = in[0];
  const std::vector<Scalar> x = out[0].Column(column);
  std::vector<Scalar> y(l.rows);
  for (int64_t row = 0; row < l.rows; ++row) y[row] = Dot<LowerAdjoint>(l, row, x).value;
  return ProductResidual<Lower>(l, y, in[1].Column(column));
}

double InverseError(Matrices in, Matrices out, int64_t column) {
  std::vector<Scalar> unit(in[0].rows);
  unit[column] = 1;
  return ProductResidual<Whole>(out[0], in[0].Column(column), unit);
}

// The residual must be orthogonal to every column of a. Householder QR promises that in the 2-norm only.
double LeastSquaresError(Matrices in, Matrices out, int64_t column) {
  const Matrix& a = in[0];
  const std::vector<Scalar> x = out[0].Column(column);
  std::vector<Scalar> overlaps(a.cols);
  std::vector<double> squared_lengths(a.cols);
  double squared_gauge = 0;
  for (int64_t row = 0; row < a.rows; ++row) {
    const Sum residual = Dot<Whole>(a, row, x).Add(-in[1](row, column));
    squared_gauge += residual.gauge * residual.gauge;
    for (int64_t col = 0; col < a.cols; ++col) {
      const Scalar entry = a(row, col);
      overlaps[col] += std::conj(entry) * residual.value;
      squared_lengths[col] += std::norm(entry);
    }
  }
  double worst = 0;
  for (int64_t col = 0; col < a.cols; ++col) {
    worst = Worse(worst, Abs1(overlaps[col]) / std::sqrt(squared_lengths[col] * squared_gauge));
  }
  return worst / ResidualTolerance(a.dtype, a.rows);
}

// With a dominant entry in each column, the inverse's norm is at least 1 over the least norm of a column, and at most 1
// over the least margin by which an entry dominates. An estimate of it may be too small by a factor of 10.
template <Reading kRead>
bool IsPlausibleRcond(const Matrix& a, double rcond) {
  double norm = 0;
  double least_column = INFINITY;
  double least_margin = INFINITY;
  for (int64_t col = 0; col < a.cols; ++col) {
    double sum = 0;
    double largest = 0;
    for (const Scalar entry : ColumnOf<kRead>(a, col)) {
      const double modulus = std::abs(entry);
      sum += modulus;
      largest = std::max(largest, modulus);
    }
    norm = std::max(norm, sum);
    least_column = std::min(least_column, sum);
    least_margin = std::min(least_margin, 2 * largest - sum);
  }
  constexpr double kRoundingAllowance = 0.99;
  return rcond >= kRoundingAllowance * least_margin / norm && rcond <= 10 * least_column / norm;
}

// The backward error of a right answer is all rounding, so only its size can be judged.
template <Reading kRead>
double ReportError(Matrices in, Matrices out, int64_t column) {
  const Matrix& a = in[0];
  const double backward_error = out[1](0).real();
  if (backward_error < 0 || !IsPlausibleRcond<kRead>(a, out[2](0).real())) return INFINITY;
  // Likewise the error bound, which is no more than what `rcond` would give.
  const double bound = out[3](0).real();
  const double tolerance = ResidualTolerance(a.dtype, a.rows);
  if (!(bound > 0 && bound <= a.rows * tolerance / out[2](0).real())) return INFINITY;
  return Worse(SolveError<kRead>(in, out, column), backward_error / tolerance);
}

// The lower triangle is then well conditioned, and its Hermitian matrix positive definite.
void RaiseDiagonal(Matrices in, Random& /*random*/) {
  const Matrix& a = in[0];
  for (int64_t k = 0; k < a.rows; ++k) a.Set(k, k, a(k, k).real() + 1.5 * a.rows);
}

// Shrinks one column by up to 256, so that items differ in their condition.
template <bool kHermitian>
void VaryCondition(Matrices in, Random& random) {
  (kHermitian ? RaiseDiagonal : HidePivots)(in, random);
  const Matrix& a = in[0];
  const int64_t shrunk = random.Below(a.cols);
  const double scale = std::ldexp(1.0, -static_cast<int>(random.Below(9)));
  for (int64_t k = 0; k < a.rows; ++k) {
    a.Set(k, shrunk, scale * a(k, shrunk));
    if (kHermitian && k < shrunk) a.Set(shrunk, k, scale * a(shrunk, k));
  }
}

constexpr std::array kRecipes = {
    Recipe{.operation = "solve", .error = SolveError<Whole>, .prepare = HidePivots},
    Recipe{.operation = "cholesky", .error = CholeskyError, .prepare = RaiseDiagonal, .reads_lower_triangle = true},
    Recipe{.operation = "cholesky_solve",
           .error = CholeskySolveError,
           .prepare = RaiseDiagonal,
           .reads_lower_triangle = true},
    Recipe{.operation = "positive_solve",
           .error = SolveError<Hermitian>,
           .prepare = RaiseDiagonal,
           .reads_lower_triangle = true},
    Recipe{.operation = "triangular_solve",
           .error = SolveError<Lower>,
           .prepare = RaiseDiagonal,
           .reads_lower_triangle = true},
    Recipe{.operation = "inverse", .error = InverseError, .prepare = HidePivots},
    Recipe{.operation = "least_squares",
           .error = LeastSquaresError,
           .prepare = HidePivots,
           .tied_axes = "mn",
           .tied_ratio = 2,
           .passes = 2},
    Recipe{.operation = "solve_with_report",
           .error = ReportError<Whole>,
           .prepare = VaryCondition</*kHermitian=*/false>,
           .passes = 2,
           .checks_reports = true},
    Recipe{.operation = "positive_solve_with_report",
           .error = ReportError<Hermitian>,
           .prepare = VaryCondition</*kHermitian=*/true>,
           .passes = 2,
           .checks_reports = true,
           .reads_lower_triangle = true},
};

}  // namespace

std::span<const Recipe> SolverRecipes() { return kRecipes; }

void HidePivots(Matrices operands, Random& random) {
  const Matrix& a = operands[0];
  std::vector<int64_t> rows(a.rows);
  std::iota(rows.begin(), rows.end(), 0);
  for (int64_t k = 0; k < std::min(a.rows, a.cols); ++k) {
    std::swap(rows[k], rows[k + random.Below(a.rows - k)]);
    const Scalar entry = a(rows[k], k);
    a.Set(rows[k], k, entry + std::copysign(1.5 * a.rows, entry.real()));
  }
}

}  // namespace linalgd::load
