#include "core/cpu/decompositions/large/svd.h"

#include <array>

#include "core/cpu/decompositions/large/failure.h"
#include "core/ops/info.h"

namespace linalg::cpu {
namespace {

// Step k of the reduction. Its two reflectors change the rest of the matrix by -(u y^H + x v^H). That waits for the
// next step, so that each reads the matrix from memory once: while a column is in the cache it is brought up to date,
// gives its entry of row k after the left reflector, and is added to the product of the matrix with that row.
template <class T>
struct Step {
  template <int64_t kWidth>
  HWY_INLINE void PassOver(int64_t first, T* sum) const {
    const Step step = *this;  // Which no store can change.
    std::array<Multiplier<T>, kWidth> of_u;
    std::array<Multiplier<T>, kWidth> of_x;
    std::array<ProductSum<T>, kWidth> products;
    for (int64_t j = 0; j < kWidth; ++j) {
      of_u[j] = Multiplier<T>(-ConjugateIf(true, y[first + j]));
      of_x[j] = Multiplier<T>(-ConjugateIf(true, old_v[first + j]));
    }
    const Interval lines = LinesOf<T>({k, a.rows});
    for (int64_t i = lines.begin; i < lines.end; i += kPerVector<T>) {
      const Vector<T> old_u_part = LoadVector(step.old_u + i);
      const Vector<T> x_part = LoadVector(step.x + i);
      const Vector<T> u_part = LoadVector(step.u + i);
      for (int64_t j = 0; j < kWidth; ++j) {
        T* const place = &step.a(0, first + j) + i;
        const Vector<T> entries = of_x[j].AddTo(of_u[j].AddTo(LoadVector(place), old_u_part), x_part);
        StoreVector(entries, place);
        products[j].Add(entries, u_part);
      }
    }
    std::array<Multiplier<T>, kWidth> of_column;
    for (int64_t j = 0; j < kWidth; ++j) {
      const T new_y = Times(tau, products[j].Total());
      const T entry = ConjugateIf(true, a(k, first + j)) - new_y;
      y[first + j] = new_y;
      row[first + j] = entry;
      of_column[j] = Multiplier<T>(first + j == k + 1 ? T(0) : entry);
    }
    for (int64_t i = lines.begin; i < lines.end; i += kPerVector<T>) {
      Vector<T> total = LoadVector(sum + i);
      for (int64_t j = 0; j < kWidth; ++j) total = of_column[j].AddTo(total, LoadVector(&step.a(0, first + j) + i));
      StoreVector(total, sum + i);
    }
  }

  Matrix<T> a;
  int64_t k;
  const T* old_u;
  const T* old_v;
  const T* x;
  T* y;
  const T* u;
  T tau;
  T* row;  // Conjugated. The product leaves out its first entry.
};

}  // namespace

template <class T>
SvdWorker<T>::SvdWorker(const KernelCall& call, Workspace& memory)
    : call_(call),
      n_(call.operands[0].rows),
      left_(n_, n_, /*shift=*/0, memory),
      right_(n_, n_ - 1, /*shift=*/1, memory),
      work_(TakePadded<T>(memory, n_, 2)),
      sums_(n_, memory),
      bidiagonal_(n_, /*with_vectors=*/call.results[0].cols > 0, memory),
      vectors_(TakePadded<T>(memory, n_, call.results[0].cols)),
      room_(memory.Take<T>(left_.RoomSize(vectors_.cols))) {}

template <class T>
double SvdWorker<T>::cost() const {
  return (kTermFlops<T> * (2.0 * n_ + 4.0 * vectors_.cols) + 32 * kElementCost) * n_ * n_;
}

template <class T>
void SvdWorker<T>::Run(Team& team, int64_t item) const {
  ReportInfo<T>(team, call_, item, Decompose(team, item));
}

template <class T>
int32_t SvdWorker<T>::Decompose(Team& team, int64_t item) const {
  CopyToPadded(team, Matrix<const T>::Item(call_.operands[0], item), left_.vectors());
  const Real<T> scale = NormalizeMatrix(team, left_.vectors(), reinterpret_cast<Real<T>*>(work_.data));
  if (scale == 0) return kInfoNotFinite;
  Bidiagonalize(team);
  if (!team.Proceed(0) || !bidiagonal_.Solve(team)) return kInfoNotConverged;
  const auto values = Matrix<Real<T>>::Item(call_.results[1], item);
  for (int64_t j = 0; j < n_; ++j) values(j, 0) = static_cast<Real<T>>(bidiagonal_.value(n_ - 1 - j) / scale);
  if (vectors_.cols == 0) return 0;

  T* const phases = work_.data;
  const auto right_column = [&](int64_t j) { return bidiagonal_.right_vector(n_ - 1 - j); };
  TransformBack(team, right_, right_column, vectors_, room_);
  NormalizePhases(team, vectors_, phases);
  Blas<T>::Copy(team, vectors_.Const().Adjoint(), Matrix<T>::Item(call_.results[2], item));

  const auto left_column = [&](int64_t j) { return bidiagonal_.left_vector(n_ - 1 - j); };
  TransformBack(team, left_, left_column, vectors_, room_);
  team.Split(n_, 1, kElementCost * n_, [&](Interval cols, Team& /*member*/) {
    for (int64_t j = cols.begin; j < cols.end; ++j) Multiply(phases[j], &vectors_(0, j), LinesOf<T>({0, n_}));
  });
  Blas<T>::Copy(team, vectors_.Const(), Matrix<T>::Item(call_.results[0], item));
  return 0;
}

template <class T>
void SvdWorker<T>::Bidiagonalize(Team& team) const {
  constexpr int64_t kWidth = (kHasManyRegisters ? 4 : 2) / kParts<T>;
  const Matrix<T> a = left_.vectors();
  T* const x = &work_(0, 0);
  T* const y = &work_(0, 1);
  std::fill_n(work_.data, WithPadding(work_).size(), T(0));
  for (int64_t k = 0; k < n_ && team.Proceed(0); ++k) {
    const T* const old_u = k == 0 ? x : &a(0, k - 1);
    const T* const old_v = k == 0 ? x : &right_.vectors()(0, k - 1);
    T* const u = &a(0, k);
    const Interval lines = LinesOf<T>({k, n_});
    AddMultiple(-ConjugateIf(true, y[k]), old_u, u, lines);
    AddMultiple(-ConjugateIf(true, old_v[k]), x, u, lines);
    bidiagonal_.diagonal()[k] = MakeUnlessNegligible(left_, k);
    if (k + 1 == n_) return;

    T* const v = &right_.vectors()(0, k);
    std::fill(v + n_, v + a.col_stride, T(0));
    const Step<T> step{a, k, old_u, old_v, x, y, u, left_.tau(k), v};
    const T* const product = sums_.Sum(team, k + 1, 4 * kTermFlops<T> * (n_ - k), [&](Interval cols, T* sum) {
      ForEachColumnGroup<kWidth>(cols, [&](int64_t j, auto width) { step.template PassOver<width>(j, sum); });
    });
    const Real<T> beta = MakeUnlessNegligible(right_, k);
    bidiagonal_.off_diagonal()[k] = beta;

    // x = tau (a - u y^H) v, where tau v is tau and then the rest of the row, divided by -beta.
    const Interval rest = LinesOf<T>({k + 1, n_});
    const T tau = right_.tau(k);
    std::fill_n(x + rest.begin, rest.size(), T(0));
    if (tau == T(0)) continue;
    AddMultiple(tau, &a(0, k + 1), x, rest);
    AddMultiple(T(-1 / beta), product, x, rest);
    AddMultiple(-Times(tau, InnerProduct(y, v, rest)), u, x, rest);
    std::fill(x + rest.begin, x + k + 1, T(0));
  }
}

LINALG_INSTANTIATE(class SvdWorker);

}  // namespace linalg::cpu
