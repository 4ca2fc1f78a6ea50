// Householder QR of one matrix with no more columns than rows, whose entries are of a size that can be squared.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/cpu/item_by_item.h"
#include "core/cpu/products/dense_blas.h"
#include "core/cpu/simd.h"
#include "core/cpu/solvers/panel_lu.h"

namespace linalg::cpu {

// x^H y. Long sums go by halves, so that their rounding stays well under the tolerance for rank.
template <class T>
T InnerProduct(const T* x, const T* y, int64_t size) {
  constexpr int64_t kStep = kLanes<T> / kParts<T>;
  if (size > kPlainSumVectors * kStep) {
    const int64_t half = RoundUp(size / 2, kStep);
    return InnerProduct(x, y, half) + InnerProduct(x + half, y + half, size - half);
  }
  T sum = 0;
  int64_t i = 0;
  if (size >= kStep) {
    const VectorTag<T> tag;
    Vector<T> re = hn::Zero(tag);
    [[maybe_unused]] Vector<T> im = re;
    for (; i + kStep <= size; i += kStep) {
      const Vector<T> left = hn::LoadU(tag, reinterpret_cast<const Real<T>*>(x + i));
      const Vector<T> right = hn::LoadU(tag, reinterpret_cast<const Real<T>*>(y + i));
      re = hn::MulAdd(left, right, re);
      if constexpr (kIsComplex<T>) im = hn::MulAdd(TimesI<T>(left), right, im);
    }
    sum = hn::GetLane(hn::SumOfLanes(tag, re));
    if constexpr (kIsComplex<T>) sum.imag(hn::GetLane(hn::SumOfLanes(tag, im)));
  }
  for (; i < size; ++i) sum += Times(ConjugateIf(true, x[i]), y[i]);
  return sum;
}

// The 2-norm, whatever the entries' size.
template <class T>
Roomy<T> Length(const T* x, int64_t size) {
  using Limits = std::numeric_limits<Real<T>>;
  const Real<T> quick = std::real(InnerProduct(x, x, size));
  if (quick >= Limits::min() / Limits::epsilon() && quick <= Limits::max()) return std::sqrt(quick);
  Roomy<T> sum = 0;
  for (int64_t i = 0; i < size; ++i) sum += SquaredModulus(x[i]);
  return std::sqrt(sum);
}

// Each reflector is I - tau v v^H with a real tau. Those of a panel act together as I + V inverse(G) V^H, which is the
// compact WY form: G is the lower triangle of -V^H V, with -1 / tau on its diagonal.
template <class T>
class HouseholderQr {
 public:
  HouseholderQr(int64_t rows, int64_t cols, Workspace& memory)
      : v_(TakeColumnMajor<T>(memory, rows, cols)),
        r_(TakeColumnMajor<T>(memory, cols, cols)),
        g_(TakeColumnMajor<T>(memory, IsBlocked() ? kQrPanelWidth : 0, cols)),
        taus_(memory.Take<Real<T>>(cols)),
        room_(memory.Take<T>(RoomSize(cols))) {}

  // In elements, for reflecting so many columns.
  int64_t RoomSize(int64_t columns) const { return IsBlocked() ? kQrPanelWidth * columns : 0; }

  // Where the matrix goes before Factor().
  Matrix<T> input() const { return v_; }
  // Only its upper triangle is set.
  Matrix<const T> r() const { return r_.Const(); }

  // Stops at the first k for which |R(k,k)| is not above tolerance lengths[k], and returns k + 1; otherwise 0.
  int64_t Factor(Team& team, double tolerance, const Real<T>* lengths) const {
    for (Interval panel = PanelAt(0); panel.size() > 0; panel = PanelAt(panel.end)) {
      for (int64_t k = panel.begin; k < panel.end; ++k) {
        if (!team.Proceed(kElementCost * v_.rows)) return 0;
        const auto length = static_cast<Real<T>>(Length(&v_(k, k), v_.rows - k));
        if (!(length > tolerance * lengths[k])) return k + 1;
        MakeReflector(k, length);
        ReflectColumns(team, {k, k + 1}, v_.Columns({k + 1, panel.end}));
      }
      if (!IsBlocked()) continue;
      Combine(team, panel);
      if (panel.end < v_.cols) ReflectByPanel(team, panel, v_.Columns({panel.end, v_.cols}), room_);
    }
    return 0;
  }

  // c = Q^H c, where c has contiguous columns.
  void Reflect(Team& team, Matrix<T> c, T* room) const {
    if (!IsBlocked() || c.cols < kQrBlockedColumns) return ReflectColumns(team, {0, v_.cols}, c);
    for (Interval panel = PanelAt(0); panel.size() > 0; panel = PanelAt(panel.end)) {
      ReflectByPanel(team, panel, c, room);
    }
  }

 private:
  bool IsBlocked() const { return v_.cols > kQrPanelWidth; }
  Interval PanelAt(int64_t begin) const { return {begin, std::min(begin + kQrPanelWidth, v_.cols)}; }
  Matrix<const T> VectorsOf(Interval panel) const { return v_.Block({panel.begin, v_.rows}, panel).Const(); }
  Matrix<T> CouplingOf(Interval panel) const { return g_.Block({0, panel.size()}, panel); }

  // Moves column k of R out, and leaves v in its place, with its zeros and its 1.
  void MakeReflector(int64_t k, Real<T> length) const {
    T* const column = &v_(0, k);
    for (int64_t i = 0; i < k; ++i) r_(i, k) = std::exchange(column[i], T(0));
    const T head = std::exchange(column[k], T(1));
    r_(k, k) = -length * Phase(head);
    taus_[k] = 1 + static_cast<Real<T>>(Modulus(head)) / length;
    DivideByPivot(column, {k + 1, v_.rows}, head - r_(k, k));
  }

  void ReflectColumns(Team& team, Interval reflectors, Matrix<T> c) const {
    const int64_t m = v_.rows;
    team.Split(c.cols, 1, kElementCost * m * reflectors.size(), [&](Interval cols, Team& /*member*/) {
      for (int64_t k = reflectors.begin; k < reflectors.end; ++k) {
        for (int64_t j = cols.begin; j < cols.end; ++j) {
          SubtractMultiple(&c(0, j), &v_(0, k), {k, m}, taus_[k] * InnerProduct(&v_(k, k), &c(k, j), m - k));
        }
      }
    });
  }

  void Combine(Team& team, Interval panel) const {
    const Matrix<T> g = CouplingOf(panel);
    Blas<T>::Fill(team, g, T(0));
    Blas<T>::SubtractProduct(team, VectorsOf(panel).Adjoint(), VectorsOf(panel), g);
    for (int64_t k = 0; k < g.rows; ++k) g(k, k) = -1 / taus_[panel.begin + k];
  }

  void ReflectByPanel(Team& team, Interval panel, Matrix<T> c, T* room) const {
    const Matrix<T> rows = c.Rows({panel.begin, c.rows});
    const auto weights = Matrix<T>::ColumnMajor(room, c.cols, panel.size()).Transposed();
    Blas<T>::Fill(team, weights, T(0));
    Blas<T>::SubtractProduct(team, VectorsOf(panel).Adjoint(), rows.Const(), weights);
    Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kStored, CouplingOf(panel).Const(), weights);
    Blas<T>::SubtractProduct(team, VectorsOf(panel), weights.Const(), rows);
  }

  Matrix<T> v_;
  Matrix<T> r_;
  Matrix<T> g_;  // The panels' G, side by side.
  Real<T>* taus_;
  T* room_;
};

}  // namespace linalg::cpu
