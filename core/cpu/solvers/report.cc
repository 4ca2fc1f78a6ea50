// solve_with_report and positive_solve_with_report.
#include "core/ops/solvers/report.h"

#include <algorithm>
#include <cmath>

#include "core/cpu/solvers/square_methods.h"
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

// Writes both triangles of the Hermitian matrix that has this lower one.
template <class T>
void Mirror(Team& team, Matrix<const T> lower, Matrix<T> whole) {
  team.Split(whole.cols, 1, 2 * kElementCost * whole.rows, [&](Interval cols, Team& /*member*/) {
    for (int64_t j = cols.begin; j < cols.end; ++j) {
      for (int64_t i = 0; i < j; ++i) whole(i, j) = ConjugateIf(true, lower.Value(j, i));
      whole(j, j) = std::real(lower(j, j));
      for (int64_t i = j + 1; i < whole.rows; ++i) whole(i, j) = lower.Value(i, j);
    }
  });
}

template <class T, class System>
class ReportingMethod {
 public:
  static constexpr bool kPositive = std::is_same_v<System, CholeskyMethod<T>>;
  static constexpr auto kInterleaved = kPositive ? InterleavedReport<T>::Positive : InterleavedReport<T>::General;

  ReportingMethod(const KernelCall& call, Workspace& memory)
      : call_(call),
        n_(call.operands[0].rows),
        system_(call, memory),
        mirrored_(TakeColumnMajor<T>(memory, n_, kPositive ? n_ : 0)),
        given_(TakeColumnMajor<T>(memory, n_, 1)),
        solved_(TakeColumnMajor<T>(memory, n_, 1)) {}

  double FactorCost() const {
    return system_.FactorCost() + ((kPositive ? 3 : 2) + 2 * kConditionRounds) * 2 * PassCost(call_.operands[0]);
  }
  double SolveCost(const MatrixBatch& b) const {
    return 2 * SubstitutionCost<T>(call_.operands[0], b) + (1 + 2 * kConditionRounds) * 2 * PassCost(call_.operands[0]);
  }
  // For the residuals, and three vectors of the error bound.
  int64_t RoomSize(const MatrixBatch& b) const { return b.rows * (b.cols + 3); }

  int32_t Factor(Team& team, Matrix<const T> a) {
    a_ = kPositive ? mirrored_.Const() : a;
    if constexpr (kPositive) {
      Mirror(team, AsLower(StoredTriangle(*call_.attributes), a), mirrored_);
      info_ = system_.FactorLower(team, a_);
    } else {
      info_ = system_.Factor(team, a_);
    }
    if (!IsComputed(info_, n_)) {
      rcond_ = info_ > 0 ? 0 : NotANumber<double>();
      return info_;
    }
    norm_ = 0;
    for (int64_t j = 0; j < n_ && team.Proceed(kElementCost * n_); ++j) {
      norm_ = std::max(norm_, ColumnNorm(a_, j));
    }
    rcond_ = n_ == 0 ? 1 : EstimateRcond(team);
    return info_;
  }

  void Solve(Team& team, const Sides<T>& sides) const { system_.Solve(team, sides); }

  void Report(Team& team, const Sides<T>& sides) const {
    const Matrix<const T> x = sides.x.Const();
    const auto residual = Matrix<T>::ColumnMajor(sides.room, x.rows, x.cols);
    const double backward_error =
        IsComputed(info_, n_) ? BackwardError(team, sides.b, x, residual) : NotANumber<double>();
    const bool bounded = info_ == 0 && x.size() > 0 && !std::isnan(backward_error) && team.Proceed(0);
    const double estimate = bounded ? EstimateErrorBound(team, x, residual.Const(), sides.room + x.size()) : 0;
    *call_.results[2].item<double>(sides.item) = backward_error;
    *call_.results[3].item<double>(sides.item) = rcond_;
    *call_.results[4].item<double>(sides.item) = ErrorBound(info_, backward_error, estimate);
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
      system_.Solve(team, {given_.Const(), solved_});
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
    system_.Solve(team, {given_.Const(), solved_}, Transpose::kConjugateTranspose);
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
      system_.Solve(team, {given.Const(), solved});
      if (round > 0) solved(steepest, 0) = 0;
      steepest = LargestRow(solved.Const(), 0);
      for (int64_t i = 0; i < n_; ++i) given(i, 0) = i == steepest ? Scale() : 0;
      system_.Solve(team, {given.Const(), solved}, Transpose::kConjugateTranspose);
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
    const auto add = [&](int64_t i, int64_t j) { weights[i] += Magnitude(a_(i, j)) * root * sizes[j]; };
    const bool by_columns = a_.RunsDownColumns();
    for (int64_t line = 0; line < n_; ++line) {
      for (int64_t along = 0; along < n_; ++along) by_columns ? add(along, line) : add(line, along);
    }
  }

  double BackwardError(Team& team, Matrix<const T> b, Matrix<const T> x, Matrix<T> residual) const {
    if (x.size() == 0) return 0;
    Blas<T>::Copy(team, b, residual);
    Blas<T>::SubtractProduct(team, a_, x, residual);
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
  Matrix<T> mirrored_;
  Matrix<const T> a_;  // With both triangles.
  Matrix<T> given_;
  Matrix<T> solved_;
  int32_t info_ = 0;
  Roomy<T> norm_ = 0;
  double rcond_ = 0;
};

const Registration kGeneral("solve_with_report",
                            []<class T>() { return FactorThenSolve<T, ReportingMethod<T, LuMethod<T>>>::kKernel; });
const Registration kPositive("positive_solve_with_report", []<class T>() {
  return FactorThenSolve<T, ReportingMethod<T, CholeskyMethod<T>>>::kKernel;
});

}  // namespace
}  // namespace linalg::cpu
