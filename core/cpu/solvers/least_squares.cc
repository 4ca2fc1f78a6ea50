// least_squares, by the steps of core/ops/solvers/least_squares.h.
#include "core/ops/solvers/least_squares.h"

#include <algorithm>
#include <cmath>

#include "core/cpu/solvers/factor_then_solve.h"
#include "core/cpu/solvers/householder_qr.h"
#include "core/ops/info.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cpu {
namespace {

// The 2-norm, whatever the entries' size.
template <class T>
Roomy<T> Length(const T* x, int64_t size) {
  Roomy<T> sum = 0;
  for (int64_t i = 0; i < size; ++i) sum += SquaredModulus(x[i]);
  return std::sqrt(sum);
}

template <class T>
class QrMethod {
 public:
  static constexpr InterleavedKernel* kInterleaved = nullptr;

  QrMethod(const KernelCall& call, Workspace& memory)
      : m_(call.operands[0].rows),
        n_(call.operands[0].cols),
        tolerance_(RankTolerance(*call.attributes, DTypeOf<T>(), m_)),
        qr_(m_, n_, memory),
        scales_(memory.Take<Real<T>>(n_)),
        lengths_(memory.Take<Real<T>>(n_)),
        probe_(memory.Take<T>(n_)) {}

  double FactorCost() const { return (kTermFlops<T> * n_ + 16 * kElementCost) * m_ * n_; }
  double SolveCost(const MatrixBatch& b) const { return (kElementCost * n_ + 4 * kElementCost) * m_ * b.cols; }
  // For the columns of b, their scales, and what reflecting them needs.
  int64_t RoomSize(const MatrixBatch& b) const {
    return n_ == 0 ? 0 : (PaddedStride<T>(m_) + 1) * b.cols + qr_.q().RoomSize(b.cols);
  }

  int32_t Factor(Team& team, Matrix<const T> a) const {
    if (n_ == 0) return 0;
    const Matrix<T> scaled = qr_.input();
    CopyToPadded(team, a, scaled);
    if (!NormalizeColumns(team, scaled, scales_)) return kInfoNotFinite;
    team.Split(n_, 1, kElementCost * m_, [&](Interval cols, Team& /*member*/) {
      for (int64_t j = cols.begin; j < cols.end; ++j) {
        lengths_[j] = std::sqrt(std::real(InnerProduct(&scaled(0, j), &scaled(0, j), LinesOf<T>({0, m_}))));
      }
    });
    qr_.Factor(team);
    if (!team.Proceed(0)) return 0;
    for (int64_t k = 0; k < n_; ++k) {
      if (!(std::abs(std::real(qr_.r()(k, k))) > tolerance_ * lengths_[k])) return static_cast<int32_t>(k + 1);
    }
    return HasSmallSingularValue(team) ? static_cast<int32_t>(n_) : 0;
  }

  void Solve(Team& team, const Sides<T>& sides) const {
    const Matrix<T> c{sides.room, m_, sides.b.cols, 1, PaddedStride<T>(m_)};
    T* const rest = sides.room + WithPadding(c).size();
    auto* const b_scales = reinterpret_cast<Real<T>*>(rest);
    CopyToPadded(team, sides.b, c);
    NormalizeColumns(team, c, b_scales);
    qr_.q().ApplyAdjoint(team, c, rest + c.cols);
    Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kStored, qr_.r().Const(), c.Rows({0, n_}));
    team.Split(c.cols, 1, 4 * kElementCost * n_, [&](Interval cols, Team& /*member*/) {
      for (int64_t j = cols.begin; j < cols.end; ++j) {
        const Roomy<T> undo = Roomy<T>{1} / b_scales[j];
        for (int64_t i = 0; i < n_; ++i) sides.x(i, j) = TimesRoomy(c(i, j), undo * scales_[i]);
      }
    });
  }

 private:
  // A step of inverse iteration with R, its columns divided by their lengths.
  bool HasSmallSingularValue(Team& team) const {
    const auto probe = Matrix<T>::ColumnMajor(probe_, n_, 1);
    for (int64_t i = 0; i < n_; ++i) probe_[i] = lengths_[i] * ProbeEntry(i);
    Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kStored, qr_.r().Const().Adjoint(), probe);
    const Roomy<T> before = Length(probe_, n_);
    Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kStored, qr_.r().Const(), probe);
    for (int64_t i = 0; i < n_; ++i) probe_[i] *= lengths_[i];
    return !(before > tolerance_ * Length(probe_, n_));
  }

  int64_t m_;
  int64_t n_;
  double tolerance_;
  HouseholderQr<T> qr_;
  Real<T>* scales_;
  Real<T>* lengths_;  // Of the scaled columns.
  T* probe_;
};

const Registration kLeastSquares("tall_least_squares",
                                 []<class T>() { return FactorThenSolve<T, QrMethod<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
