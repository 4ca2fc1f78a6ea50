// solve_with_report and positive_solve_with_report.
#include "core/ops/solvers/report.h"

#include <algorithm>
#include <cmath>

#include "core/cpu/interleaved/report.h"
#include "core/cpu/solvers/dense_cholesky.h"
#include "core/cpu/solvers/factor_then_solve.h"
#include "core/cpu/solvers/lu_factors.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cpu {
namespace {

template <class T>
Roomy<T> ColumnNorm(const Matrix<const T> a, int64_t j) {
  Roomy<T> sum = 0;
  for (int64_t i = 0; i < a.rows; ++i) sum += Modulus(a(i, j));
  return sum;
}

template <class T>
int64_t LargestRow(const Matrix<const T> a, int64_t j) {
  int64_t row = 0;
  for (int64_t i = 1; i < a.rows; ++i) row = SquaredModulus(a(i, j)) > SquaredModulus(a(row, j)) ? i : row;
  return row;
}

template <class T>
class GeneralSystem {
 public:
  static constexpr auto kInterleaved = InterleavedReport<T>::General;

  GeneralSystem(const KernelCall& call, Workspace& memory) : factors_(call.operands[0].rows, memory) {}

  static double FactorCost(const MatrixBatch& a) { return LuCost<T>(a); }

  int32_t Factor(Team& team, Matrix<const T> a) {
    a_ = a;
    return factors_.FactorAndJudge(team, a);
  }

  void Solve(Team& team, Transpose transpose, Matrix<const T> b, Matrix<T> x) const {
    DenseLu<T>::Substitute(team, factors_.lu(), factors_.pivots(), /*info=*/0, transpose, b, x);
  }

  Matrix<const T> matrix() const { return a_; }

 private:
  LuFactors<T> factors_;
  Matrix<const T> a_;
};

template <class T>
class PositiveSystem {
 public:
  static constexpr auto kInterleaved = InterleavedReport<T>::Positive;

  PositiveSystem(const KernelCall& call, Workspace& memory)
      : triangle_(StoredTriangle(*call.attributes)),
        a_(Square(call.operands[0].rows, memory)),
        l_(Square(a_.rows, memory)),
        conditioning_(a_.rows, memory) {}

  static double FactorCost(const MatrixBatch& a) { return CholeskyCost<T>(a) + 2 * PassCost(a); }

  int32_t Factor(Team& team, Matrix<const T> stored) const {
    const Matrix<const T> lower = AsLower(triangle_, stored);
    team.Split(a_.cols, 1, 2 * kElementCost * a_.rows, [&](Interval cols, Team& /*member*/) {
      for (int64_t j = cols.begin; j < cols.end; ++j) {
        for (int64_t i = 0; i < j; ++i) a_(i, j) = ConjugateIf(true, lower.Value(j, i));
        a_(j, j) = std::real(lower(j, j));
        for (int64_t i = j + 1; i < a_.rows; ++i) a_(i, j) = lower.Value(i, j);
      }
    });
    const int32_t info = DenseCholesky<T>::Factor(team, a_.Const(), l_);
    return info != 0 ? info : conditioning_.OfCholesky(team, l_.Const(), a_.Const());
  }

  // The matrix is its own conjugate transpose.
  void Solve(Team& team, Transpose /*transpose*/, Matrix<const T> b, Matrix<T> x) const {
    DenseCholesky<T>::Substitute(team, l_.Const(), b, x);
  }

  Matrix<const T> matrix() const { return a_.Const(); }

 private:
  static Matrix<T> Square(int64_t n, Workspace& memory) { return Matrix<T>::ColumnMajor(memory.Take<T>(n * n), n, n); }

  Triangle triangle_;
  Matrix<T> a_;  // With both triangles.
  Matrix<T> l_;
  Conditioning<T> conditioning_;
};

template <class T, class System>
class ReportingMethod {
 public:
  static constexpr auto kInterleaved = System::kInterleaved;

  ReportingMethod(const KernelCall& call, Workspace& memory)
      : call_(call),
        n_(call.operands[0].rows),
        system_(call, memory),
        given_(Matrix<T>::ColumnMajor(memory.Take<T>(n_), n_, 1)),
        solved_(Matrix<T>::ColumnMajor(memory.Take<T>(n_), n_, 1)) {}

  double FactorCost() const {
    const MatrixBatch& a = call_.operands[0];
    return System::FactorCost(a) + (2 + 2 * kConditionRounds) * 2 * PassCost(a);
  }
  double SolveCost(const MatrixBatch& b) const {
    return 2 * SubstitutionCost<T>(call_.operands[0], b) + (1 + 2 * kConditionRounds) * 2 * PassCost(call_.operands[0]);
  }
  // For the residuals, and three vectors of the error bound.
  int64_t RoomSize(const MatrixBatch& b) const { return b.rows * (b.cols + 3); }

  int32_t Factor(Team& team, Matrix<const T> a) {
    info_ = system_.Factor(team, a);
    if (!IsComputed(info_, n_)) {
      rcond_ = info_ > 0 ? 0 : NotANumber<double>();
      return info_;
    }
    norm_ = 0;
    for (int64_t j = 0; j < n_ && team.Proceed(kElementCost * n_); ++j) {
      norm_ = std::max(norm_, ColumnNorm(system_.matrix(), j));
    }
    rcond_ = n_ == 0 ? 1 : EstimateRcond(team);
    return info_;
  }

  void Solve(Team& team, Matrix<const T> b, Matrix<T> x, T* /*room*/) const {
    system_.Solve(team, Transpose::kNone, b, x);
  }

  void Report(Team& team, int64_t item, T* room) const {
    const auto x = Matrix<const T>::Item(call_.results[0], item);
    const auto residual = Matrix<T>::ColumnMajor(room, x.rows, x.cols);
    const double backward_error = IsComputed(info_, n_)
                                      ? BackwardError(team, Matrix<const T>::Item(call_.operands[1], item), x, residual)
                                      : NotANumber<double>();
    const bool bounded = info_ == 0 && x.size() > 0 && !std::isnan(backward_error) && team.Proceed(0);
    const double estimate = bounded ? EstimateErrorBound(team, x, residual.Const(), room + x.size()) : 0;
    *call_.results[2].item<double>(item) = backward_error;
    *call_.results[3].item<double>(item) = rcond_;
    *call_.results[4].item<double>(item) = ErrorBound(info_, backward_error, estimate);
  }

 private:
  // Of the right-hand sides of both estimates.
  Real<T> Scale() const { return static_cast<Real<T>>(std::min<Roomy<T>>(norm_, 1)); }

  // Hager's method, as report.h lays it out.
  double EstimateRcond(Team& team) const {
    const Real<T> scale = Scale();
    for (int64_t i = 0; i < n_; ++i) given_(i, 0) = scale * ProbeEntry(i);
    Roomy<T> inverse_norm = 0;
    for (int round = 0;; ++round) {
      system_.Solve(team, Transpose::kNone, given_.Const(), solved_);
      const Roomy<T> estimate = ColumnNorm(solved_.Const(), 0) / ColumnNorm(given_.Const(), 0);
      if (!std::isfinite(estimate)) return 0;
      inverse_norm = std::max(inverse_norm, estimate);
      if (round == kConditionRounds) break;
      const int64_t steepest = SteepestColumn(team, scale);
      for (int64_t i = 0; i < n_; ++i) given_(i, 0) = i == steepest ? scale : 0;
    }
    return static_cast<double>(1 / std::max<Roomy<T>>(norm_ * inverse_norm, 1));
  }

  // The column of the inverse that promises to be larger than the solution at hand.
  int64_t SteepestColumn(Team& team, Real<T> scale) const {
    for (int64_t i = 0; i < n_; ++i) given_(i, 0) = Phase(solved_(i, 0)) * scale;
    system_.Solve(team, Transpose::kConjugateTranspose, given_.Const(), solved_);
    return LargestRow(solved_.Const(), 0);
  }

  // Likewise. `room` holds three vectors.
  double EstimateErrorBound(Team& team, Matrix<const T> x, Matrix<const T> residual, T* room) const {
    const auto given = Matrix<T>::ColumnMajor(room, n_, 1);
    const auto solved = Matrix<T>::ColumnMajor(room + n_, n_, 1);
    auto* const weights = reinterpret_cast<Real<T>*>(room + 2 * n_);
    FindWeights(x, residual, /*sizes=*/reinterpret_cast<Real<T>*>(room), weights);
    const Roomy<T> unit = Scale() / RoundingWeight<Real<T>>(n_);
    Roomy<T> largest = 0;
    int64_t steepest = 0;
    for (int round = 0; round < kConditionRounds; ++round) {
      for (int64_t i = 0; i < n_; ++i) {
        given(i, 0) = TimesRoomy(round == 0 ? T(ProbeEntry(i)) : Phase(solved(i, 0)), weights[i] * unit);
      }
      system_.Solve(team, Transpose::kNone, given.Const(), solved);
      if (round > 0) solved(steepest, 0) = 0;
      steepest = LargestRow(solved.Const(), 0);
      for (int64_t i = 0; i < n_; ++i) given(i, 0) = i == steepest ? Scale() : 0;
      system_.Solve(team, Transpose::kConjugateTranspose, given.Const(), solved);
      Roomy<T> estimate = 0;
      for (int64_t i = 0; i < n_; ++i) estimate += Modulus(solved(i, 0)) * weights[i];
      if (std::isnan(estimate)) return NotANumber<double>();
      largest = std::max(largest, estimate);
    }
    return static_cast<double>(largest);
  }

  // The weights of report.h, divided by Scale().
  void FindWeights(Matrix<const T> x, Matrix<const T> residual, Real<T>* __restrict sizes,
                   Real<T>* __restrict weights) const {
    // A subnormal scale has no reciprocal, so its root goes with each factor of |A| x.
    const auto root = static_cast<Real<T>>(1 / std::sqrt(Roomy<T>{Scale()}));
    std::fill_n(sizes, n_, 0);
    std::fill_n(weights, n_, 0);
    for (int64_t j = 0; j < x.cols; ++j) {
      const Roomy<T> reciprocal = 1 / Modulus(x(LargestRow(x, j), j));
      const auto raise = [](Real<T>& largest, T entry, Roomy<T> factor) {
        if (entry != T(0)) largest = std::max(largest, static_cast<Real<T>>(Magnitude(entry) * factor));
      };
      for (int64_t i = 0; i < n_; ++i) {
        raise(sizes[i], x(i, j), reciprocal * root * RoundingWeight<Real<T>>(n_));
        raise(weights[i], residual(i, j), reciprocal / Scale() * kResidualWeight);
      }
    }
    const Matrix<const T> a = system_.matrix();
    const auto add = [&](int64_t i, int64_t j) { weights[i] += Magnitude(a(i, j)) * root * sizes[j]; };
    const bool by_columns = a.RunsDownColumns();
    for (int64_t line = 0; line < n_; ++line) {
      for (int64_t along = 0; along < n_; ++along) by_columns ? add(along, line) : add(line, along);
    }
  }

  double BackwardError(Team& team, Matrix<const T> b, Matrix<const T> x, Matrix<T> residual) const {
    if (x.size() == 0) return 0;
    Blas<T>::Copy(team, b, residual);
    Blas<T>::SubtractProduct(team, system_.matrix(), x, residual);
    Roomy<T> largest = 0;
    for (int64_t j = 0; j < x.cols && team.Proceed(3 * kElementCost * n_); ++j) {
      const Roomy<T> error = ColumnNorm(residual.Const(), j);
      const Roomy<T> size = norm_ * ColumnNorm(x, j) + ColumnNorm(b, j);
      if (!std::isfinite(size) || std::isnan(error)) return NotANumber<double>();
      if (error > 0) largest = std::max(largest, error / size);
    }
    return static_cast<double>(largest);
  }

  const KernelCall& call_;
  int64_t n_;
  System system_;
  Matrix<T> given_;
  Matrix<T> solved_;
  int32_t info_ = 0;
  Roomy<T> norm_ = 0;
  double rcond_ = 0;
};

template <class T>
using GeneralMethod = ReportingMethod<T, GeneralSystem<T>>;
template <class T>
using PositiveMethod = ReportingMethod<T, PositiveSystem<T>>;

const Registration kPositiveSolveWithReportKernels("positive_solve_with_report", FactorThenSolveKernel<PositiveMethod>);
const Registration kSolveWithReportKernels("solve_with_report", FactorThenSolveKernel<GeneralMethod>);

}  // namespace
}  // namespace linalg::cpu
