#include "core/cpu/solvers/reflectors.h"

#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace linalg::cpu {
namespace {

// c -= tau v v^H c, for kWidth columns.
template <int64_t kWidth, class T>
HWY_INLINE void ReflectGroup(T tau, const T* v, T* c, int64_t stride, Interval lines) {
  const std::array<T, kWidth> products = InnerProducts<kWidth>(v, c, stride, lines);
  std::array<Multiplier<T>, kWidth> weights;
  for (int64_t j = 0; j < kWidth; ++j) weights[j] = Multiplier<T>(Times(-tau, products[j]));
  for (int64_t i = lines.begin; i < lines.end; i += kPerVector<T>) {
    const Vector<T> along = LoadVector(v + i);
    for (int64_t j = 0; j < kWidth; ++j) {
      T* const place = c + j * stride + i;
      StoreVector(weights[j].AddTo(LoadVector(place), along), place);
    }
  }
}

}  // namespace

template <class T>
Real<T> Reflectors<T>::Make(int64_t k) const {
  using R = Real<T>;
  T* const v = &v_(0, k);
  const int64_t top = k + shift_;
  const Interval lines = LinesOf<T>(RowsOf(k));
  T head = v[top];
  std::fill_n(v, top + 1, T(0));
  R squares = std::real(InnerProduct(v, v, lines));
  R scale = 1;
  if (squares < std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon()) {
    if (std::imag(head) == 0 && LargestPart(v, lines) == 0) {
      v[top] = 1;
      taus_[k] = 0;
      return std::real(head);
    }
    v[top] = head;
    scale = Normalize(v, lines);
    head = std::exchange(v[top], T(0));
    squares = std::real(InnerProduct(v, v, lines));
  }
  const R beta = -std::copysign(std::sqrt(squares + std::real(Times(ConjugateIf(true, head), head))), std::real(head));
  taus_[k] = (beta - head) / beta;
  Multiply(Quotient(T(1), head - beta), v, lines);
  v[top] = 1;
  return beta / scale;
}

template <class T>
void Reflectors<T>::Combine(Team& team, Interval panel) const {
  if (!IsBlocked() || panel.size() < kQrBlockedColumns) return;
  const Matrix<const T> v = v_.Block(RowsOf(panel.begin), panel).Const();
  const Matrix<T> f = f_.Block({0, panel.size()}, panel);
  Blas<T>::Fill(team, WithPadding(f), T(0));
  Blas<T>::SubtractProduct(team, v.Adjoint(), v, f);
  // Column k of F is tau times: the columns before it applied to column k of -V^H V, and then 1.
  for (int64_t k = 0; k < f.cols; ++k) {
    alignas(kCacheLineBytes) std::array<T, RoundUp(kQrPanelWidth, kPerLine<T>)> column{};
    for (int64_t j = 0; j < k; ++j) AddMultiple(f(j, k), &f(0, j), column.data(), LinesOf<T>({0, j + 1}));
    column[k] = 1;
    for (int64_t i = 0; i < f.rows; ++i) f(i, k) = Times(taus_[panel.begin + k], column[i]);
  }
}

template <class T>
void Reflectors<T>::CombineAll(Team& team) const {
  for (Interval panel = PanelAt(0); panel.size() > 0 && team.Proceed(0); panel = PanelAt(panel.end)) {
    Combine(team, panel);
  }
}

template <class T>
void Reflectors<T>::ApplyToIdentity(Team& team, Matrix<T> c, int64_t first, T* room) const {
  const int64_t width = IsBlocked() ? kQrPanelWidth : kReflectedGroup * 4;
  for (int64_t begin = RoundUp(v_.cols, width) - width; begin >= 0; begin -= width) {
    const int64_t untouched = std::clamp<int64_t>(begin + shift_ - first, 0, c.cols);
    ApplyPanel(team, {begin, std::min(begin + width, v_.cols)}, /*adjoint=*/false, c.Columns({untouched, c.cols}),
               room);
  }
}

template <class T>
void Reflectors<T>::ApplyAdjoint(Team& team, Matrix<T> c, T* room) const {
  for (Interval panel = PanelAt(0); panel.size() > 0; panel = PanelAt(panel.end)) {
    ApplyPanel(team, panel, /*adjoint=*/true, c, room);
  }
}

template <class T>
void Reflectors<T>::ApplyPanel(Team& team, Interval panel, bool adjoint, Matrix<T> c, T* room) const {
  if (!IsBlocked() || std::min(panel.size(), c.cols) < kQrBlockedColumns) return ApplyOneByOne(team, panel, adjoint, c);
  const Matrix<const T> v = v_.Block(RowsOf(panel.begin), panel).Const();
  const Matrix<const T> f = f_.Block({0, panel.size()}, panel).Const();
  const Matrix<T> rows = c.Rows(RowsOf(panel.begin));
  const auto both = Matrix<T>::ColumnMajor(room, panel.size(), 2 * c.cols);
  const Matrix<T> products = both.Columns({0, c.cols});
  const Matrix<T> weights = both.Columns({c.cols, both.cols});
  Blas<T>::Fill(team, Matrix<T>::ColumnMajor(room, both.size(), 1), T(0));
  Blas<T>::SubtractProduct(team, v.Adjoint(), rows.Const(), products);
  Blas<T>::SubtractProduct(team, adjoint ? f.Adjoint() : f, products.Const(), weights);
  Blas<T>::SubtractProduct(team, v, weights.Const(), rows);
}

template <class T>
void Reflectors<T>::ApplyOneByOne(Team& team, Interval reflectors, bool adjoint, Matrix<T> c) const {
  const double cost = 2 * kTermFlops<T> * 2 * RowsOf(reflectors.begin).size();  // Of one reflector and one column.
  team.Split(c.cols, kReflectedGroup, cost * reflectors.size(), [&](Interval cols, Team& member) {
    ForEachColumnGroup<kReflectedGroup>(cols, [&](int64_t j, auto width) {
      for (int64_t step = 0; step < reflectors.size(); ++step) {
        if (cost * reflectors.size() > kTaskCost && !member.Proceed(cost * width)) return;
        const int64_t k = adjoint ? reflectors.begin + step : reflectors.end - 1 - step;
        ReflectGroup<width>(ConjugateIf(adjoint, taus_[k]), &v_(0, k), &c(0, j), c.col_stride, LinesOf<T>(RowsOf(k)));
      }
    });
  });
}

LINALG_INSTANTIATE(class Reflectors);

}  // namespace linalg::cpu
