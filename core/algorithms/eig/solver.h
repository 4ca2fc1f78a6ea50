// eig and eigvals of one item, in steps of O(n^2) work between which it can stop and later go on.
#pragma once

#include "core/algorithms/eig/balance.h"
#include "core/algorithms/eig/hessenberg.h"
#include "core/algorithms/eig/problems.h"
#include "core/algorithms/eig/schur.h"
#include "core/algorithms/eig/vectors.h"
#include "core/ops/info.h"

namespace linalg::algorithms::eig {

enum class Stage { kLoading, kIsolating, kBalancing, kReducing, kIterating, kSubstituting, kDone };

// With the Work, all that there is to know of an item. It starts as zero bytes.
template <class R>
struct Progress {
  Stage stage = Stage::kLoading;
  Range active{};
  int position = 0;  // The stage's pass, column or row.
  int stalled = 0;   // Sweeps since an eigenvalue last converged.
  // Balancing has spoiled a vector, and the item is being solved again without it.
  bool is_second_try = false;
  bool checks_residuals = false;
  R largest = 0;  // Of the operand's entries.
  // The eigenvalues are those of h times these two, whose product may be out of range.
  R first_unit = 0;
  R second_unit = 0;
};

template <class Team, class T, class Index>
class Solver {
 public:
  using R = RealOf<T>;
  using C = ComplexOf<T>;

  LINALG_INLINE Solver(const Team& team, const Work<T, Index>& work, const Problems& problems, int64_t item,
                       Progress<R>& progress)
      : team_(team), work_(work), problems_(problems), item_(item), at_(progress) {}

  // Until the item is done, or proceed() is false before a step. Each stage has a loop of its own, so that items which
  // share a warp meet again after it.
  template <class Proceed>
  LINALG_INLINE void Run(const Proceed& proceed) {
    if (work_.n == 0) return Finish(0);
    do {
      if (at_.stage == Stage::kLoading) Load();
      while (at_.stage == Stage::kIsolating && proceed()) Isolate();
      while (at_.stage == Stage::kBalancing && proceed()) Balance();
      while (at_.stage == Stage::kReducing && proceed()) Reduce();
      while (at_.stage == Stage::kIterating && proceed()) Iterate();
      while (at_.stage == Stage::kSubstituting && proceed()) Substitute();
    } while (at_.stage == Stage::kLoading);
  }

 private:
  static constexpr int kMostBalancingPasses = 100;
  // Factors of balancing that are no further apart cannot do much to a residual.
  static constexpr R kHarmlessSpread = 4;

  template <class F>
  LINALG_INLINE void ForEachEntry(const F& f) const {
    for (int j = 0; j < work_.n; ++j) Share(team_, 0, work_.n, [&](int i) { f(i, j); });
  }

  LINALG_INLINE void DivideBy(R unit) const {
    const R scale = 1 / unit;
    if (unit != 1) ForEachEntry([&](int i, int j) { work_.h(i, j) = work_.h(i, j) * scale; });
    team_.Sync();
  }

  LINALG_INLINE void Load() {
    const Item<T> a(problems_.a, item_);
    R largest = 0;
    team_.Sync();
    ForEachEntry([&](int i, int j) {
      const T entry = work_.h(i, j) = a.Get(i, j);
      largest = IsFinite(entry) ? Max(largest, LargerPart(entry)) : R{INFINITY};
      if (work_.vectors) work_.z(i, j) = Make<T>(i == j ? 1 : 0);
    });
    Share(team_, 0, work_.n, [&](int i) {
      work_.balance[i] = 1;
      if (work_.vectors) work_.origin[i] = i;
    });
    at_.largest = team_.Largest(largest);
    if (!IsFinite(at_.largest)) return Finish(kInfoNotFinite);
    // Only as far down as keeps sums in range, since balancing may yet raise the smallest entries.
    const R ceiling = kLargest<T> / (16 * kMostOuterGrowth) / static_cast<R>(work_.n) / static_cast<R>(work_.n);
    at_.first_unit = at_.largest < 1 ? UnitOf(at_.largest) : UnitOf(Max(at_.largest / ceiling, R{1}));
    DivideBy(at_.first_unit);
    at_.active = {0, work_.n - 1};
    at_.stage = Stage::kIsolating;
  }

  LINALG_INLINE void Isolate() {
    if (at_.active.first < at_.active.last && IsolateOne(team_, work_, at_.active)) return;
    at_.position = 0;
    at_.stage = Stage::kBalancing;
  }

  LINALG_INLINE void Balance() {
    if (!at_.is_second_try && at_.position++ < kMostBalancingPasses &&
        BalanceOnce(team_, work_, at_.active, at_.largest / at_.first_unit)) {
      return;
    }
    R largest = 0;
    ForEachEntry([&](int i, int j) { largest = Max(largest, LargerPart(work_.h(i, j))); });
    at_.second_unit = UnscalingFor(team_.Largest(largest));
    team_.Sync();
    DivideBy(at_.second_unit);
    R least = work_.balance[0];
    R most = least;
    for (int i = 1; i < work_.n; ++i) {
      least = Min(least, work_.balance[i]);
      most = Max(most, work_.balance[i]);
    }
    at_.checks_residuals = most > kHarmlessSpread * least;
    at_.position = at_.active.first;
    at_.stage = Stage::kReducing;
  }

  LINALG_INLINE void Reduce() {
    if (at_.position + 1 < at_.active.last) return ReduceHessenbergColumn(team_, work_, at_.active, at_.position++);
    at_.position = at_.active.last;
    at_.stalled = 0;
    at_.stage = Stage::kIterating;
  }

  // Takes the eigenvalues that have converged, and makes one sweep.
  LINALG_INLINE void Iterate() {
    Range block{};
    while (at_.position > at_.active.first) {
      block = SplitOffBlock(team_, work_, at_.active.first, at_.position, at_.stalled);
      if (block.last - block.first >= 2) break;
      if (block.first < block.last) FinishTwoByTwo(team_, work_, at_.active, block.first);
      at_.position = block.first - 1;
      at_.stalled = 0;
    }
    if (at_.position <= at_.active.first) {
      at_.position = work_.n - 1;
      at_.stage = Stage::kSubstituting;
    } else if (at_.stalled == kMostSweepsPerValue) {
      Finish(kInfoNotConverged);
    } else {
      Sweep(team_, work_, at_.active, block, ShiftFor(work_, block, at_.stalled++));
    }
  }

  // Writes the vector of one value, or those of a pair.
  LINALG_INLINE void Substitute() {
    if (!work_.vectors || at_.position < 0) return Finish(0);
    const int k = at_.position;
    const int first = EndsPair(work_, k) ? k - 1 : k;
    const C value = SubstituteBack(team_, work_, k);
    TransformBack(team_, work_, k);
    if (at_.checks_residuals) {
      const R unit = Min(UnitOf(at_.largest), 1 / kSmallestNormal<T>);
      if (!HasSmallResidual(team_, work_, Item<T>(problems_.a, item_), 1 / unit,
                            value * (at_.second_unit * (at_.first_unit / unit)))) {
        at_.is_second_try = true;
        at_.stage = Stage::kLoading;
        return;
      }
    }
    const Item<C> v(problems_.v, item_);
    Share(team_, 0, work_.n, [&](int i) {
      v.Set(i, first, work_.solution[i]);
      if (first < k) v.Set(i, k, Conj(work_.solution[i]));
    });
    team_.Sync();
    at_.position = first - 1;
  }

  LINALG_INLINE void Finish(int32_t info) {
    const Item<C> w(problems_.w, item_);
    Share(team_, 0, work_.n, [&](int k) {
      if (info != 0) return w.Set(k, 0, NotANumber<C>());
      C value = Complexified(work_.h(k, k));
      if (const bool second = EndsPair(work_, k); second || EndsPair(work_, k + 1)) {
        value = BlockAt(work_, second ? k - 1 : k).first;
        if (second) value = Conj(value);
      }
      w.Set(k, 0, value * at_.second_unit * at_.first_unit);
    });
    if (info != 0 && work_.vectors) {
      const Item<C> v(problems_.v, item_);
      ForEachEntry([&](int i, int j) { v.Set(i, j, NotANumber<C>()); });
    }
    if (team_.rank() == 0) Item<int32_t>(problems_.info, item_).Set(0, 0, info);
    at_.stage = Stage::kDone;
  }

  const Team& team_;
  const Work<T, Index>& work_;
  const Problems& problems_;
  int64_t item_;
  Progress<R>& at_;
};

}  // namespace linalg::algorithms::eig
