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

// Multiplies a column by the power of two that takes its largest part to about 1, and returns that.
template <class T>
Real<T> Normalize(T* column, int64_t size) {
  auto* const parts = reinterpret_cast<Real<T>*>(column);
  const int64_t count = size * kParts<T>;
  const VectorTag<T> tag;
  Vector<T> so_far = hn::Set(tag, kSmallestInvertible<T>);
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) so_far = hn::Max(so_far, hn::Abs(hn::LoadU(tag, parts + i)));
  Real<T> largest = hn::GetLane(hn::MaxOfLanes(tag, so_far));
  for (; i < count; ++i) largest = std::max(largest, std::abs(parts[i]));
  if (!std::isfinite(largest)) return 1;
  const Real<T> scale = std::ldexp(Real<T>{1}, -std::ilogb(std::max(largest, kSmallestInvertible<T>)));
  for (i = 0; i < count; ++i) parts[i] *= scale;
  return scale;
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
  int64_t RoomSize(const MatrixBatch& b) const { return n_ == 0 ? 0 : (m_ + 1) * b.cols + qr_.RoomSize(b.cols); }

  int32_t Factor(Team& team, Matrix<const T> a) const {
    if (n_ == 0) return 0;
    const Matrix<T> scaled = qr_.input();
    Blas<T>::Copy(team, a, scaled);
    if (!Blas<T>::IsFinite(team, scaled.Const())) return kInfoNotFinite;
    team.Split(n_, 1, 3 * kElementCost * m_, [&](Interval cols, Team& /*member*/) {
      for (int64_t j = cols.begin; j < cols.end; ++j) {
        scales_[j] = Normalize(&scaled(0, j), m_);
        lengths_[j] = static_cast<Real<T>>(Length(&scaled(0, j), m_));
      }
    });
    if (const int64_t failed = qr_.Factor(team, tolerance_, lengths_); failed != 0) return static_cast<int32_t>(failed);
    return team.Proceed(0) && HasSmallSingularValue(team) ? static_cast<int32_t>(n_) : 0;
  }

  void Solve(Team& team, const Sides<T>& sides) const {
    const auto c = Matrix<T>::ColumnMajor(sides.room, m_, sides.b.cols);
    T* const b_scales = sides.room + c.size();
    Blas<T>::Copy(team, sides.b, c);
    team.Split(c.cols, 1, 2 * kElementCost * m_, [&](Interval cols, Team& /*member*/) {
      for (int64_t j = cols.begin; j < cols.end; ++j) b_scales[j] = Normalize(&c(0, j), m_);
    });
    qr_.Reflect(team, c, b_scales + c.cols);
    Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kStored, qr_.r(), c.Rows({0, n_}));
    team.Split(c.cols, 1, 4 * kElementCost * n_, [&](Interval cols, Team& /*member*/) {
      for (int64_t j = cols.begin; j < cols.end; ++j) {
        const Roomy<T> undo = Roomy<T>{1} / std::real(b_scales[j]);
        for (int64_t i = 0; i < n_; ++i) sides.x(i, j) = TimesRoomy(c(i, j), undo * scales_[i]);
      }
    });
  }

 private:
  // A step of inverse iteration with R, its columns divided by their lengths.
  bool HasSmallSingularValue(Team& team) const {
    const auto probe = Matrix<T>::ColumnMajor(probe_, n_, 1);
    for (int64_t i = 0; i < n_; ++i) probe_[i] = lengths_[i] * ProbeEntry(i);
    Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kStored, qr_.r().Adjoint(), probe);
    const Roomy<T> before = Length(probe_, n_);
    Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kStored, qr_.r(), probe);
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
