#include "core/bench/solver_accuracy.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/bench/item_sample.h"
#include "core/bench/reference.h"
#include "core/ops/registry.h"
#include "core/ops/solvers/triangles.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

constexpr double kWrong = std::numeric_limits<double>::infinity();
constexpr double kConditionSlack = 10;
constexpr int64_t kProbes = 4;

double Length(const Line& line) {
  double squares = 0;
  for (const std::complex<double> value : line) squares += std::norm(value);
  return std::sqrt(squares);
}

Line Conjugated(Line line) {
  for (std::complex<double>& value : line) value = std::conj(value);
  return line;
}

struct Determinant {
  Wide sign = 1;
  long double logarithm = 0;
};

class SolverCheck : ItemSample {
 public:
  using ItemSample::ItemSample;

  absl::StatusOr<double> Ratio() const {
    if (problem_.Is(CholeskyOperation())) return CholeskyRatio();
    if (problem_.Is(CholeskySolveOperation())) return SolutionRatio(problem_.unfactored, operands_[1]);
    if (problem_.Is(TriangularSolveOperation())) return TriangularRatio();
    if (problem_.Is(InverseOperation())) return InverseRatio();
    if (problem_.Is(DetOperation()) || problem_.Is(SlogdetOperation())) return DeterminantRatio();
    if (problem_.Is(LeastSquaresOperation())) return LeastSquaresRatio();
    // Both triangles of a Hermitian operand are filled.
    LINALG_ASSIGN_OR_RETURN(const double solution, SolutionRatio(operands_[0], operands_[1]));
    if (!problem_.has_report()) return solution;
    LINALG_ASSIGN_OR_RETURN(const double report, ReportRatio());
    return Worse(solution, report);
  }

 private:
  double roundoff() const { return epsilon_ / 2; }

  absl::StatusOr<MatrixBatch> TakeItem(DType dtype, int64_t rows, int64_t cols) const {
    return machine_.TakeMatrices(dtype, 1, rows, cols, Layout::kColumnMajor);
  }

  // |L L^H - a| / (n |a| u) for the n sampled rows, and the same columns.
  absl::StatusOr<double> CholeskyRatio() const {
    LINALG_ASSIGN_OR_RETURN(const Lines a, Rows(operands_[0]));
    const bool is_lower = problem_.variant.triangle == Triangle::kLower;
    LINALG_ASSIGN_OR_RETURN(const Lines lower, Rows(is_lower ? results_[0] : Adjoint(results_[0])));
    double residual_norm = 0;
    double a_norm = 0;
    for (size_t j = 0; j < rows_.size(); ++j) {
      const auto diagonal = lower[j].begin() + rows_[j];
      const bool zeroed = std::all_of(diagonal + 1, lower[j].end(), [](auto value) { return value == 0.0; });
      if (diagonal->real() <= 0 || !(zeroed || problem_.for_vendor)) return kWrong;
      const Line upper = Conjugated(lower[j]);
      double residual_sum = 0;
      double a_sum = 0;
      for (size_t i = 0; i < rows_.size(); ++i) {
        residual_sum += Magnitude(Dot(lower[i], upper, std::min(rows_[i], rows_[j]) + 1) - Wide(a[i][rows_[j]]));
        a_sum += Magnitude(a[i][rows_[j]]);
      }
      residual_norm = Worse(residual_norm, residual_sum);
      a_norm = std::max(a_norm, a_sum);
    }
    return residual_norm / (rows_.size() * a_norm * roundoff());
  }

  absl::StatusOr<double> TriangularRatio() const {
    LINALG_ASSIGN_OR_RETURN(Lines a, Rows(operands_[0]));
    for (size_t i = 0; i < rows_.size(); ++i) {
      const auto diagonal = a[i].begin() + rows_[i];
      if (SolvedTriangle(problem_.attributes) == Triangle::kLower) {
        std::fill(diagonal + 1, a[i].end(), 0);
      } else {
        std::fill(a[i].begin(), diagonal, 0);
      }
      if (problem_.variant.unit_diagonal) *diagonal = 1;
    }
    return SolutionRatio(a, operands_[1]);
  }

  // |I - x a| / (n |a| |x| u) for the n sampled rows.
  absl::StatusOr<double> InverseRatio() const {
    LINALG_ASSIGN_OR_RETURN(const Lines x, Rows(results_[0]));
    LINALG_ASSIGN_OR_RETURN(const Lines a, Columns(operands_[0]));
    double residual_norm = 0;
    double a_norm = 0;
    for (size_t j = 0; j < cols_.size(); ++j) {
      double sum = 0;
      for (size_t i = 0; i < rows_.size(); ++i) {
        sum += Magnitude(Dot(x[i], a[j], problem_.n) - Wide(rows_[i] == cols_[j] ? 1 : 0));
      }
      residual_norm = Worse(residual_norm, sum);
      a_norm = std::max(a_norm, Norm(a[j]));
    }
    return residual_norm / (rows_.size() * a_norm * NormOfRows(x) * roundoff());
  }

  // The largest |c^H (b - a x)| / (|c| (|b| + |c| |x|) u) over the sampled columns c of a, in the 2-norm. All of a's
  // columns are about as long.
  absl::StatusOr<double> LeastSquaresRatio() const {
    const MatrixBatch& sides = operands_[1];
    LINALG_ASSIGN_OR_RETURN(const MatrixBatch product, TakeItem(problem_.dtype, sides.rows, sides.cols));
    LINALG_RETURN_IF_ERROR(machine_.RunKernel(
        GemmOperation().name, 1, {ItemsFrom(operands_[0], item_), ItemsFrom(results_[0], item_), {.present = false}},
        {product}));
    LINALG_ASSIGN_OR_RETURN(const Lines fitted, FetchRows(machine_, product.Transposed(), 0, cols_));
    LINALG_ASSIGN_OR_RETURN(const Lines adjoint, Rows(Adjoint(operands_[0])));
    LINALG_ASSIGN_OR_RETURN(const Lines b, Columns(sides));
    LINALG_ASSIGN_OR_RETURN(const Lines x, Columns(results_[0]));
    double longest = 0;
    for (const Line& column : adjoint) longest = std::max(longest, Length(column));
    double worst = 0;
    for (size_t j = 0; j < cols_.size(); ++j) {
      const double scale = longest * (Length(b[j]) + longest * Length(x[j])) * roundoff();
      for (const Line& column : adjoint) {
        worst = Worse(worst, Magnitude(Dot(column, b[j], sides.rows) - Dot(column, fitted[j], sides.rows)) / scale);
      }
    }
    return worst;
  }

  absl::StatusOr<Determinant> ClaimedDeterminant() const {
    LINALG_ASSIGN_OR_RETURN(const Line first, Vector(results_[0]));
    const Wide value = first[0];
    if (problem_.Is(DetOperation())) return Determinant{value / std::abs(value), std::log(std::abs(value))};
    LINALG_ASSIGN_OR_RETURN(const Line logarithm, Vector(results_[1]));
    return Determinant{value, logarithm[0].real()};
  }

  absl::StatusOr<Determinant> DeterminantOf(const MatrixBatch& lu, const MatrixBatch& pivots) const {
    const int64_t n = problem_.n;
    LINALG_ASSIGN_OR_RETURN(const Lines diagonal,
                            FetchRows(machine_, {lu.data, lu.dtype, 1, n, n * n, n * n, n + 1}, 0, {0}));
    LINALG_ASSIGN_OR_RETURN(const Lines swaps, FetchRows(machine_, pivots.Transposed(), 0, {0}));
    Determinant determinant;
    for (int64_t i = 0; i < n; ++i) {
      const Wide pivot = swaps[0][i].real() == i + 1.0 ? diagonal[0][i] : -diagonal[0][i];
      determinant.sign *= pivot / std::abs(pivot);
      determinant.logarithm += std::log(std::abs(pivot));
    }
    return determinant;
  }

  // About the Frobenius norm of the inverse, from a few random right-hand sides.
  absl::StatusOr<double> InverseLength(const MatrixBatch& lu, const MatrixBatch& pivots,
                                       const MatrixBatch& info) const {
    LINALG_ASSIGN_OR_RETURN(const MatrixBatch probes, TakeItem(problem_.dtype, problem_.n, kProbes));
    LINALG_ASSIGN_OR_RETURN(const MatrixBatch solved, TakeItem(problem_.dtype, problem_.n, kProbes));
    LINALG_RETURN_IF_ERROR(machine_.Fill(probes, 1, /*seed=*/item_));
    LINALG_RETURN_IF_ERROR(machine_.RunKernel(LuSolveOperation().name, 1, {lu, pivots, probes}, {solved, info}));
    LINALG_ASSIGN_OR_RETURN(const Lines columns,
                            FetchRows(machine_, solved.Transposed(), 0, SpreadIndices(kProbes, kProbes, 0)));
    double length = 0;
    for (const Line& column : columns) length = std::max(length, Length(column));
    return length;
  }

  // The relative difference from the product of lu_factor's pivots, over what rounding in another order may change.
  absl::StatusOr<double> DeterminantRatio() const {
    const int64_t n = problem_.n;
    LINALG_ASSIGN_OR_RETURN(const MatrixBatch lu, TakeItem(problem_.dtype, n, n));
    LINALG_ASSIGN_OR_RETURN(const MatrixBatch pivots, TakeItem(DType::kInt32, n, 1));
    LINALG_ASSIGN_OR_RETURN(const MatrixBatch info, TakeItem(DType::kInt32, 1, 1));
    LINALG_RETURN_IF_ERROR(
        machine_.RunKernel(LuFactorOperation().name, 1, {ItemsFrom(operands_[0], item_)}, {lu, pivots, info}));
    LINALG_ASSIGN_OR_RETURN(const Determinant expected, DeterminantOf(lu, pivots));
    LINALG_ASSIGN_OR_RETURN(const Determinant claimed, ClaimedDeterminant());
    LINALG_ASSIGN_OR_RETURN(const double inverse_length, InverseLength(lu, pivots, info));
    LINALG_ASSIGN_OR_RETURN(const Line column, Vector(operands_[0]));
    const double condition = Length(column) / std::sqrt(n) * inverse_length;
    const double difference = std::abs(claimed.sign - expected.sign) + std::abs(claimed.logarithm - expected.logarithm);
    return difference / ((n * (1 + condition) + std::abs(expected.logarithm)) * roundoff());
  }

  // The backward error over u, unless `rcond` or the error bound is wrong. Of a large item, `rcond` is only known to be
  // from 0 to 1.
  absl::StatusOr<double> ReportRatio() const {
    LINALG_ASSIGN_OR_RETURN(const Line backward_errors, Vector(results_[2]));
    LINALG_ASSIGN_OR_RETURN(const Line rconds, Vector(results_[3]));
    const double backward_error = backward_errors[0].real();
    const double rcond = rconds[0].real();
    if (backward_error < 0 || !(rcond > 0 && rcond < 1 + 8 * epsilon_)) return kWrong;
    // The bound allows for the rounding of every term of the residual.
    LINALG_ASSIGN_OR_RETURN(const Line bounds, Vector(results_[4]));
    if (!(bounds[0].real() >= roundoff())) return kWrong;
    if (problem_.n <= kLargestWholeItem) {
      LINALG_ASSIGN_OR_RETURN(const double exact, ReciprocalCondition(machine_, operands_[0], item_));
      const auto [low, high] = std::minmax({std::max(rcond, epsilon_), std::max(exact, epsilon_)});
      if (high > kConditionSlack * low) return kWrong;
      const double normwise_bound = problem_.n * (backward_error + problem_.n * epsilon_) / exact;
      if (exact > problem_.n * epsilon_ && bounds[0].real() > kConditionSlack * problem_.n * normwise_bound)
        return kWrong;
    }
    return backward_error / roundoff();
  }
};

}  // namespace

absl::StatusOr<double> SolverItemError(Machine& machine, const Problem& problem, const Batches& results, int64_t item,
                                       uint64_t seed) {
  return SolverCheck(machine, problem, results, item, seed).Ratio();
}

}  // namespace linalg::bench
