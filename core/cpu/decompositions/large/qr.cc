#include "core/cpu/decompositions/large/qr.h"

#include <algorithm>

#include "core/cpu/array/transform.h"
#include "core/cpu/decompositions/large/failure.h"
#include "core/ops/info.h"

namespace linalg::cpu {
namespace {

int64_t StripWidth(int64_t m, int64_t n, int64_t q_columns) {
  const int64_t widest = std::max(std::min(m, n), kQrStripElements / std::max<int64_t>(m, kLanes<float>));
  return std::min(std::max(n - m, q_columns), widest);
}

}  // namespace

template <class T>
QrWorker<T>::QrWorker(const KernelCall& call, Workspace& memory)
    : call_(call),
      m_(call.operands[0].rows),
      n_(call.operands[0].cols),
      qr_(m_, std::min(m_, n_), memory),
      strip_(TakePadded<T>(memory, m_, StripWidth(m_, n_, call.results[0].cols))),
      scales_(memory.Take<Real<T>>(std::max(qr_.r().cols, strip_.cols))),
      room_(memory.Take<T>(qr_.q().RoomSize(strip_.cols))) {}

template <class T>
double QrWorker<T>::cost() const {
  return (kTermFlops<T> * 2 * qr_.r().cols + 8 * kElementCost) * m_ * (n_ + call_.results[0].cols);
}

template <class T>
void QrWorker<T>::Run(Team& team, int64_t item) const {
  ReportInfo<T>(team, call_, item, Decompose(team, item));
}

template <class T>
int32_t QrWorker<T>::Decompose(Team& team, int64_t item) const {
  const auto a = Matrix<const T>::Item(call_.operands[0], item);
  const auto q = Matrix<T>::Item(call_.results[0], item);
  const auto r = Matrix<T>::Item(call_.results[1], item);
  const auto taus = Matrix<T>::Item(call_.results[2], item);
  const int64_t k = qr_.r().cols;
  CopyToPadded(team, a.Columns({0, k}), qr_.input());
  if (!NormalizeColumns(team, qr_.input(), scales_)) return kInfoNotFinite;
  qr_.Factor(team);
  Unscale(team, qr_.r());
  if (taus.rows == 0) {
    Blas<T>::Fill(team, r.Rows({k, r.rows}), T(0));
  } else {
    const Matrix<T> v = qr_.q().vectors();
    Blas<T>::Copy(team, v.Rows({k, m_}).Const(), r.Block({k, m_}, {0, k}));
    for (int64_t j = 0; j < k && team.Proceed(kElementCost * k); ++j) {
      std::copy(&v(j, j) + 1, &v(0, j) + k, &qr_.r()(j, j) + 1);
      taus(j, 0) = qr_.q().tau(j);
    }
  }
  Blas<T>::Copy(team, qr_.r().Const(), r.Block({0, k}, {0, k}));

  if (!team.Proceed(0) || !ReflectRest(team, a.Columns({k, n_}), r.Columns({k, n_}))) return kInfoNotFinite;
  for (int64_t left = 0; left < q.cols && team.Proceed(0); left += strip_.cols) {
    const Interval cols{left, std::min(left + strip_.cols, q.cols)};
    const Matrix<T> strip = strip_.Columns({0, cols.size()});
    SetToIdentity(team, strip, left);
    qr_.q().ApplyToIdentity(team, strip, left, room_);
    Blas<T>::Copy(team, strip.Const(), q.Columns(cols));
  }
  return 0;
}

// r = Q^H a, for the columns of a wide matrix that have no reflector. False if one is not finite.
template <class T>
bool QrWorker<T>::ReflectRest(Team& team, Matrix<const T> a, Matrix<T> r) const {
  if (m_ == 1) {
    // Q is one number, and padded columns would be nearly all padding.
    const auto reflect = [factor = T(1) - ConjugateIf(true, qr_.q().tau(0))](T x) { return Times(factor, x); };
    Transform(team, r, reflect, a);
    return Blas<T>::IsFinite(team, a);
  }
  for (int64_t left = 0; left < a.cols; left += strip_.cols) {
    const Interval cols{left, std::min(left + strip_.cols, a.cols)};
    const Matrix<T> strip = strip_.Columns({0, cols.size()});
    CopyToPadded(team, a.Columns(cols), strip);
    if (!NormalizeColumns(team, strip, scales_)) return false;
    qr_.q().ApplyAdjoint(team, strip, room_);
    Unscale(team, strip);
    Blas<T>::Copy(team, strip.Const(), r.Columns(cols));
  }
  return true;
}

template <class T>
void QrWorker<T>::Unscale(Team& team, Matrix<T> columns) const {
  team.Split(columns.cols, 1, kElementCost * columns.rows, [&](Interval cols, Team& /*member*/) {
    for (int64_t j = cols.begin; j < cols.end; ++j) {
      T* const column = &columns(0, j);
      const Real<T> factor = 1 / scales_[j];
      for (int64_t i = 0; i < columns.rows; ++i) column[i] *= factor;
    }
  });
}

LINALG_INSTANTIATE(class QrWorker);

}  // namespace linalg::cpu
