#include "core/bench/accuracy.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/bench/item_sample.h"
#include "core/bench/solver_accuracy.h"
#include "core/bench/sparse_accuracy.h"
#include "core/ops/info.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

Indices SampledItems(const Problem& problem, uint64_t seed) {
  if (problem.is_sparse()) return SpreadIndices(problem.count, 12, seed);
  return SpreadIndices(problem.count, problem.n <= kLargestWholeItem ? 12 : problem.n <= 512 ? 4 : 2, seed);
}

class ItemCheck : ItemSample {
 public:
  using ItemSample::ItemSample;

  absl::StatusOr<double> Ratio() const {
    if (problem_.Is(GemmOperation()) || problem_.Is(GemvOperation())) return ProductRatio();
    if (problem_.Is(DgmmOperation())) return ScalingRatio();
    if (problem_.Is(AddOperation())) return SumRatio();
    if (problem_.Is(AstypeOperation())) return MisroundedElements();
    if (problem_.Is(SwapRowsOperation())) return MisplacedRows();
    if (problem_.Is(LuFactorOperation())) return FactorRatio();
    if (problem_.Is(SolveOperation())) return SolutionRatio(operands_[0], operands_[1]);
    if (problem_.Is(LuSolveOperation())) {
      const Transpose trans = problem_.variant.trans;
      MatrixBatch a = trans == Transpose::kNone ? problem_.unfactored : problem_.unfactored.Transposed();
      a.conjugate = trans == Transpose::kConjugateTranspose;
      return SolutionRatio(a, operands_[2]);
    }
    return Error(Reason::kUnknownOperation, "there is no check for the results of {}", problem_.operation->name);
  }

 private:
  // The rows of `a` that the swaps bring to the sampled rows. None if a pivot is not one that LU could give.
  absl::StatusOr<Lines> SwappedRows(const MatrixBatch& a, const MatrixBatch& pivots) const {
    LINALG_ASSIGN_OR_RETURN(const Line swaps, Vector(pivots));
    Indices order(a.rows);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t row = 0; row < a.rows; ++row) {
      const int64_t other = static_cast<int64_t>(swaps[row].real()) - 1;
      if (other < row || other >= a.rows) return Lines();
      std::swap(order[row], order[other]);
    }
    const bool whole = std::ssize(rows_) == a.rows;
    Indices sources;
    for (const int64_t row : rows_) sources.push_back(order[row]);
    LINALG_ASSIGN_OR_RETURN(Lines fetched, FetchRows(machine_, a, item_, whole ? rows_ : sources));
    if (!whole) return fetched;
    Lines swapped;
    for (const int64_t source : sources) swapped.push_back(fetched[source]);
    return swapped;
  }

  struct Element {
    Wide exact;
    double scale;  // The sum of the magnitudes of its terms.
  };

  // The largest |result - exact| / (epsilon scale), where element(i, j) is that of rows_[i] and cols_[j].
  template <class F>
  absl::StatusOr<double> ElementRatio(const F& element) const {
    LINALG_ASSIGN_OR_RETURN(const Lines result, Rows(results_[0]));
    double worst = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      for (size_t j = 0; j < cols_.size(); ++j) {
        const auto [exact, scale] = element(i, j);
        worst = Worse(worst, Magnitude(Wide(result[i][cols_[j]]) - exact) / (epsilon_ * scale));
      }
    }
    return worst;
  }

  absl::StatusOr<double> ProductRatio() const {
    LINALG_ASSIGN_OR_RETURN(const Lines a, Rows(operands_[0]));
    LINALG_ASSIGN_OR_RETURN(const Lines b, Columns(operands_[1]));
    Lines c;
    if (operands_[2].present) {
      LINALG_ASSIGN_OR_RETURN(c, Rows(operands_[2]));
    }
    return ElementRatio([&](size_t i, size_t j) {
      const Wide addend = c.empty() ? 0 : Wide(problem_.variant.beta) * Wide(c[i][cols_[j]]);
      double scale = Magnitude(addend);
      for (int64_t k = 0; k < problem_.n; ++k) scale += Magnitude(a[i][k]) * Magnitude(b[j][k]);
      return Element{Dot(a[i], b[j], problem_.n) + addend, scale};
    });
  }

  absl::StatusOr<double> ScalingRatio() const {
    LINALG_ASSIGN_OR_RETURN(const Lines a, Rows(operands_[0]));
    LINALG_ASSIGN_OR_RETURN(const Line d, Vector(operands_[1]));
    return ElementRatio([&](size_t i, size_t j) {
      const Wide exact = Wide(a[i][cols_[j]]) * Wide(d[problem_.variant.side == Side::kLeft ? rows_[i] : cols_[j]]);
      return Element{exact, Magnitude(exact)};
    });
  }

  absl::StatusOr<double> SumRatio() const {
    LINALG_ASSIGN_OR_RETURN(const Lines a, Rows(operands_[0]));
    LINALG_ASSIGN_OR_RETURN(const Lines b, Rows(operands_[1]));
    return ElementRatio([&](size_t i, size_t j) {
      const Wide left = a[i][cols_[j]];
      const Wide right = b[i][cols_[j]];
      return Element{left + right, Magnitude(left) + Magnitude(right)};
    });
  }

  // Those that are more than half a unit in the last place from the operand's.
  absl::StatusOr<double> MisroundedElements() const {
    LINALG_ASSIGN_OR_RETURN(const Lines a, Rows(operands_[0]));
    LINALG_ASSIGN_OR_RETURN(const Lines result, Rows(results_[0]));
    const DType dtype = results_[0].dtype;
    const auto is_nearest = [&](double rounded, double exact) {
      // Only in float16 are any of the operands subnormal.
      const int exponent = std::max(std::ilogb(exact), dtype == DType::kFloat16 ? -14 : -126);
      return std::abs(rounded - exact) <= std::ldexp(EpsilonOf(dtype) / 2, exponent);
    };
    double misrounded = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      for (size_t j = 0; j < a[i].size(); ++j) {
        const bool right =
            is_nearest(result[i][j].real(), a[i][j].real()) && is_nearest(result[i][j].imag(), a[i][j].imag());
        misrounded += right ? 0 : 1;
      }
    }
    return misrounded;
  }

  absl::StatusOr<double> MisplacedRows() const {
    LINALG_ASSIGN_OR_RETURN(const Lines expected, SwappedRows(operands_[0], operands_[1]));
    LINALG_ASSIGN_OR_RETURN(const Lines result, Rows(results_[0]));
    double misplaced = 0;
    for (size_t i = 0; i < result.size(); ++i) misplaced += expected.empty() || result[i] != expected[i] ? 1 : 0;
    return misplaced;
  }

  // |L U - P a| / (n |a| u), in the 1-norm of the sampled rows and columns.
  absl::StatusOr<double> FactorRatio() const {
    LINALG_ASSIGN_OR_RETURN(const Lines a, SwappedRows(operands_[0], results_[1]));
    if (a.empty()) return std::numeric_limits<double>::infinity();
    LINALG_ASSIGN_OR_RETURN(Lines lower, Rows(results_[0]));
    LINALG_ASSIGN_OR_RETURN(const Lines upper, Columns(results_[0]));
    for (size_t i = 0; i < rows_.size(); ++i) lower[i][rows_[i]] = 1;
    double residual_norm = 0;
    double a_norm = 0;
    for (size_t j = 0; j < cols_.size(); ++j) {
      double residual_sum = 0;
      double a_sum = 0;
      for (size_t i = 0; i < rows_.size(); ++i) {
        residual_sum += Magnitude(Dot(lower[i], upper[j], std::min(rows_[i], cols_[j]) + 1) - Wide(a[i][cols_[j]]));
        a_sum += Magnitude(a[i][cols_[j]]);
      }
      residual_norm = Worse(residual_norm, residual_sum);
      a_norm = std::max(a_norm, a_sum);
    }
    return residual_norm / (problem_.n * a_norm * epsilon_ / 2);
  }
};

absl::StatusOr<double> ItemError(Machine& machine, const Problem& problem, const Batches& results, int64_t item,
                                 uint64_t seed) {
  if (problem.is_sparse()) return SparseItemError(machine, problem, results[0], item, seed);
  if (problem.is_solver()) return SolverItemError(machine, problem, results, item, seed);
  return ItemCheck(machine, problem, results, item, seed).Ratio();
}

}  // namespace

absl::StatusOr<double> WorstError(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed) {
  double worst = 0;
  for (const int64_t item : SampledItems(problem, seed)) {
    LINALG_ASSIGN_OR_RETURN(const double ratio, ItemError(machine, problem, results, item, RandomBits(seed, item)));
    worst = Worse(worst, ratio);
  }
  return worst;
}

double ErrorLimit(const Case& spec) {
  if (spec.Is(SwapRowsOperation()) || spec.Is(AstypeOperation()) || spec.Is(IterativeSolveOperation())) return 1;
  if (spec.is_sparse()) return 16;
  // Sums are in float32, so only one rounding counts: of the result, or of both factors and both their parts.
  if (IsHalf(spec.dtype)) return 1;
  if (spec.variant.precision == Precision::kTf32) return 4;
  if (spec.Is(AddOperation()) || spec.Is(DgmmOperation())) return 16;
  if (spec.Is(GemmOperation()) || spec.Is(GemvOperation())) return 16 * std::max(1.0, std::sqrt(spec.n / 256.0));
  return 30 * std::max(1.0, spec.n / 1024.0);
}

absl::StatusOr<bool> InfoIsRight(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed) {
  const std::optional<size_t> position = FindParameter(problem.operation->signature.results, "info");
  if (!position) return true;
  const MatrixBatch& info = results[*position];
  // Among millions of random matrices, a few in single precision are singular, exactly or to working precision.
  const int64_t highest = problem.is_sparse() || problem.reads_one_triangle() ? 0 : InfoNearlySingular(problem.n);
  LINALG_ASSIGN_OR_RETURN(const auto fault, machine.stream().FindIndexFault(info, problem.count, 0, highest));
  if (fault) return false;
  for (const int64_t item : SampledItems(problem, seed)) {
    LINALG_ASSIGN_OR_RETURN(const Lines value, FetchRows(machine, info, item, {0}));
    // In single precision, one large matrix in twenty is too.
    const bool may_be_flagged = highest > kLargestWholeItem && RealDTypeOf(problem.dtype) == DType::kFloat32;
    if (value[0][0] != 0.0 && !(may_be_flagged && value[0][0].real() == highest)) return false;
  }
  return true;
}

}  // namespace linalg::bench
