#include "core/cpu/decompositions/large/eigh.h"

#include <array>

#include "core/cpu/decompositions/large/failure.h"
#include "core/ops/info.h"

namespace linalg::cpu {
namespace {

// For kWidth columns in one diagonal block: a -= v w^H + w v^H, and then their share of sum += a u.
template <int64_t kWidth, class T>
HWY_INLINE void UpdateAndMultiply(const Matrix<T> a, int64_t first, const T* v, const T* w, const T* u, T* sum) {
  std::array<Multiplier<T>, kWidth> of_v;
  std::array<Multiplier<T>, kWidth> of_w;
  std::array<Multiplier<T>, kWidth> of_column;
  std::array<ProductSum<T>, kWidth> products;
  for (int64_t j = 0; j < kWidth; ++j) {
    of_v[j] = Multiplier<T>(-ConjugateIf(true, w[first + j]));
    of_w[j] = Multiplier<T>(-ConjugateIf(true, v[first + j]));
    of_column[j] = Multiplier<T>(u[first + j]);
  }
  const auto step = [&](int64_t i, bool is_below_block) {
    const Vector<T> v_part = LoadVector(v + i);
    const Vector<T> w_part = LoadVector(w + i);
    const Vector<T> u_part = LoadVector(u + i);
    Vector<T> total = LoadVector(sum + i);
    for (int64_t j = 0; j < kWidth; ++j) {
      T* const place = &a(0, first + j) + i;
      const Vector<T> x = of_w[j].AddTo(of_v[j].AddTo(LoadVector(place), v_part), w_part);
      StoreVector(x, place);
      products[j].Add(x, u_part);
      total = of_column[j].AddTo(total, x);
    }
    if (is_below_block) StoreVector(total, sum + i);
  };
  const Interval lines = LinesOf<T>({first, a.rows});
  for (int64_t i = 0; i < kPerLine<T>; i += kPerVector<T>) step(lines.begin + i, false);
  for (int64_t i = lines.begin + kPerLine<T>; i < lines.end; i += kPerVector<T>) step(i, true);
  for (int64_t j = 0; j < kWidth; ++j) sum[first + j] += products[j].Total();
}

}  // namespace

template <class T>
EighWorker<T>::EighWorker(const KernelCall& call, Workspace& memory)
    : call_(call),
      n_(call.operands[0].rows),
      a_(TakePadded<T>(memory, n_, n_)),
      q_(a_.Columns({0, n_ - 1}), /*shift=*/1, memory),
      work_(TakePadded<T>(memory, n_, 1)),
      sums_(n_, memory),
      tridiagonal_(n_, /*with_vectors=*/call.results[1].cols > 0, memory),
      vectors_(TakePadded<T>(memory, n_, call.results[1].cols)),
      room_(memory.Take<T>(q_.RoomSize(vectors_.cols))) {}

template <class T>
double EighWorker<T>::cost() const {
  return (kTermFlops<T> * (n_ + 2.0 * vectors_.cols) + 32 * kElementCost) * n_ * n_;
}

template <class T>
void EighWorker<T>::Run(Team& team, int64_t item) const {
  ReportInfo<T>(team, call_, item, Decompose(team, item));
}

template <class T>
int32_t EighWorker<T>::Decompose(Team& team, int64_t item) const {
  CopyToPadded(team, Matrix<const T>::Item(call_.operands[0], item), a_);
  team.Split(n_, kPerLine<T>, kElementCost * n_, [&](Interval cols, Team& /*member*/) {
    for (int64_t j = cols.begin; j < cols.end; ++j) {
      const int64_t top = LinesOf<T>({j, n_}).begin;
      std::fill_n(&a_(0, j), top, T(0));
      for (int64_t i = top; i < j; ++i) a_(i, j) = ConjugateIf(true, a_(j, i));
      a_(j, j) = std::real(a_(j, j));
    }
  });
  const Real<T> scale = NormalizeMatrix(team, a_, reinterpret_cast<Real<T>*>(work_.data));
  if (scale == 0) return kInfoNotFinite;
  Tridiagonalize(team);
  if (!team.Proceed(0) || !tridiagonal_.Solve(team)) return kInfoNotConverged;
  const auto values = Matrix<Real<T>>::Item(call_.results[0], item);
  for (int64_t j = 0; j < n_; ++j) values(j, 0) = static_cast<Real<T>>(tridiagonal_.value(j) / scale);
  if (vectors_.cols == 0) return 0;
  const auto column = [&](int64_t j) { return tridiagonal_.right_vector(j); };
  TransformBack(team, q_, column, vectors_, room_);
  NormalizePhases(team, vectors_, work_.data);
  Blas<T>::Copy(team, vectors_.Const(), Matrix<T>::Item(call_.results[1], item));
  return 0;
}

// A reflector changes the rest of the matrix by -(v w^H + w v^H). That waits for the next reflector, u, whose own w
// needs the product with u, so that each step passes over the matrix once.
template <class T>
void EighWorker<T>::Tridiagonalize(Team& team) const {
  constexpr int64_t kWidth = (kHasManyRegisters ? 4 : 2) / kParts<T>;
  T* const w = &work_(0, 0);
  std::fill_n(w, work_.col_stride, T(0));
  const T* v = w;
  for (int64_t k = 0; k < n_ && team.Proceed(0); ++k) {
    T* const u = &a_(0, k);
    const Interval lines = LinesOf<T>({k, n_});
    AddMultiple(-ConjugateIf(true, w[k]), v, u, lines);
    AddMultiple(-ConjugateIf(true, v[k]), w, u, lines);
    tridiagonal_.diagonal()[k] = std::real(u[k]);
    if (k + 1 == n_) return;
    tridiagonal_.off_diagonal()[k] = MakeUnlessNegligible(q_, k);
    const T* const product = sums_.Sum(team, k + 1, 2 * kTermFlops<T> * (n_ - k), [&](Interval cols, T* sum) {
      const int64_t aligned = std::min(RoundUp(cols.begin, kWidth), cols.end);
      const auto group = [&](int64_t j, auto width) { UpdateAndMultiply<width>(a_, j, v, w, u, sum); };
      ForEachColumnGroup<1>({cols.begin, aligned}, group);
      ForEachColumnGroup<kWidth>({aligned, cols.end}, group);
    });
    const Interval rest = LinesOf<T>({k + 1, n_});
    const T tau = q_.tau(k);
    std::copy_n(product + rest.begin, rest.size(), w + rest.begin);
    Multiply(tau, w, rest);
    AddMultiple(T(-std::real(Times(tau, InnerProduct(w, u, rest))) / 2), u, w, rest);
    v = u;
  }
}

LINALG_INSTANTIATE(class EighWorker);

}  // namespace linalg::cpu
