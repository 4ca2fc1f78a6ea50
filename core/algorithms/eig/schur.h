// The shifted QR iteration, which takes a Hessenberg matrix to Schur form. A complex matrix gets one shift at a time
// and ends triangular. A real one gets two, stays real, and keeps a 2 x 2 block for each conjugate pair.
#pragma once

#include "core/algorithms/eig/work.h"
#include "core/algorithms/householder.h"

namespace linalg::algorithms::eig {

// In sweeps since an eigenvalue last converged.
inline constexpr int kSweepsBetweenExceptionalShifts = 10;
inline constexpr int kSweepsAtRelativeAccuracy = 30;
inline constexpr int kMostSweepsPerValue = 300;

// Applies to both sides of h the reflection that takes x to a multiple of (1, 0, ...), at rows and columns from k on.
// Within `block`, x is the bulge in column k - 1, except at its start.
template <int kLength, class Team, class T, class Index>
LINALG_INLINE void ReflectBoth(const Team& team, const Work<T, Index>& work, Range active, Range block, int k,
                               const T (&x)[kLength]) {
  RealOf<T> tail = 0;
  for (int i = 1; i < kLength; ++i) tail = PlusSquare(tail, x[i]);
  const auto reflection = Reflection<T>::Of(x[0], tail);
  T u[kLength];
  T minus_tau_u[kLength];  // Times u^H on the left of h, and its conjugate on the right.
  minus_tau_u[0] = -Conj(reflection.reflector.tau);
  for (int i = 1; i < kLength; ++i) {
    u[i] = x[i] * reflection.reflector.scale;
    minus_tau_u[i] = minus_tau_u[0] * u[i];
  }
  const auto reflect = [&](T* line, Index stride, bool conjugated) {
    T entries[kLength];
    for (int i = 0; i < kLength; ++i) entries[i] = line[i * stride];
    T sum = entries[0];
    for (int i = 1; i < kLength; ++i) sum = PlusProduct(sum, entries[i], conjugated ? u[i] : Conj(u[i]));
    for (int i = 0; i < kLength; ++i) {
      line[i * stride] = PlusProduct(entries[i], sum, conjugated ? Conj(minus_tau_u[i]) : minus_tau_u[i]);
    }
  };

  Share(team, k, work.vectors ? work.n : block.last + 1, [&](int j) { reflect(&work.h(k, j), 1, false); });
  team.Sync();
  if (k > block.first && team.rank() == 0) {
    for (int i = 0; i < kLength; ++i) work.h(k + i, k - 1) = Make<T>(i == 0 ? reflection.beta : 0);
  }
  const int bottom = k + kLength < block.last ? k + kLength : block.last;
  Share(team, work.vectors ? 0 : block.first, bottom + 1, [&](int i) { reflect(&work.h(i, k), work.pitch, true); });
  if (work.vectors) {
    Share(team, active.first, active.last + 1, [&](int i) { reflect(&work.z(i, k), work.pitch, true); });
  }
  team.Sync();
}

// Whether h(k, k - 1) may become 0. The longer an iteration has stalled, the less it asks: first that even small
// eigenvalues of a graded matrix hardly move (Ahues and Tisseur, 1997), and in the end only a small backward error.
template <class T, class Index>
LINALG_INLINE bool IsNegligible(const Work<T, Index>& work, int k, int stalled, RealOf<T> block_size) {
  using R = RealOf<T>;
  const R below = SumOfParts(work.h(k, k - 1));
  if (below <= Max(kNegligible<T>, kEpsilon<T> * block_size)) return true;
  const R diagonal = SumOfParts(work.h(k, k));
  R beside = diagonal + SumOfParts(work.h(k - 1, k - 1));
  if (beside == 0) {
    if (k > 1) beside += SumOfParts(work.h(k - 1, k - 2));
    if (k + 1 < work.n) beside += SumOfParts(work.h(k + 1, k));
  }
  if (below > kEpsilon<T> * beside) return false;
  if (stalled >= kSweepsBetweenExceptionalShifts) return true;
  const R above = SumOfParts(work.h(k - 1, k));
  const R gap = SumOfParts(work.h(k - 1, k - 1) - work.h(k, k));
  const R scale = QuickReciprocal(Max(Max(below, above), Max(diagonal, gap)));
  return Min(below, above) * (Max(below, above) * scale) <=
         Max(kSmallestNormal<T>, kEpsilon<T> * Min(diagonal, gap) * (Max(diagonal, gap) * scale));
}

// The lowest block of the rows from `first` to `last` that has no negligible entry on its subdiagonal.
template <class Team, class T, class Index>
LINALG_INLINE Range SplitOffBlock(const Team& team, const Work<T, Index>& work, int first, int last, int stalled) {
  RealOf<T> block_size = 0;
  if (stalled >= kSweepsAtRelativeAccuracy) {
    for (int k = last; k > first && !IsZero(work.h(k, k - 1)); --k) {
      block_size = Max(block_size, Max(LargerPart(work.h(k, k - 1)), LargerPart(work.h(k - 1, k))));
      block_size = Max(block_size, Max(LargerPart(work.h(k, k)), LargerPart(work.h(k - 1, k - 1))));
    }
  }
  int top = last - team.rank();
  while (top > first && !IsNegligible(work, top, stalled, block_size)) top -= team.size();
  top = team.Largest(top > first ? top : first);
  if (top > first) {
    team.Sync();
    if (team.rank() == 0) work.h(top, top - 1) = T{};
    team.Sync();
  }
  return {top, last};
}

// Makes a block of order 2 triangular, unless it holds a conjugate pair of a real matrix.
template <class Team, class T, class Index>
LINALG_INLINE void FinishTwoByTwo(const Team& team, const Work<T, Index>& work, Range active, int k) {
  const TwoByTwo<T> values = BlockAt(work, k);
  if (!kIsComplex<T> && values.first.im != 0) return;
  const T vector[2] = {Make<T>(values.offset.re, values.offset.im), work.h(k + 1, k)};
  team.Sync();
  if (work.vectors) ReflectBoth(team, work, active, {k, k + 1}, k, vector);
  if (team.rank() == 0) {
    work.h(k, k) = Make<T>(values.first.re, values.first.im);
    work.h(k + 1, k) = T{};
    work.h(k + 1, k + 1) = Make<T>(values.second.re, values.second.im);
  }
  team.Sync();
}

// Wilkinson's shift, or now and then one from either end that breaks a cycle. A real matrix also takes its conjugate.
template <class T, class Index>
LINALG_INLINE ComplexOf<T> ShiftFor(const Work<T, Index>& work, Range block, int stalled) {
  using R = RealOf<T>;
  if (stalled == 0 || stalled % kSweepsBetweenExceptionalShifts != 0) return BlockAt(work, block.last - 1).second;
  const bool from_top = stalled / kSweepsBetweenExceptionalShifts % 2 == 0;
  const int k = from_top ? block.first + 1 : block.last - 1;
  const R size = SumOfParts(work.h(k, k - 1)) + SumOfParts(work.h(k + 1, k));
  const int end = from_top ? block.first : block.last;
  return Complexified(work.h(end, end)) + ComplexOf<T>{R{0.75}, R{0.66}} * size;
}

// Chases a bulge down a block of order 3 or more.
template <class Team, class T, class Index>
LINALG_INLINE void Sweep(const Team& team, const Work<T, Index>& work, Range active, Range block, ComplexOf<T> shift) {
  constexpr int kLength = kIsComplex<T> ? 2 : 3;
  const int top = block.first;
  T x[kLength];
  if constexpr (kIsComplex<T>) {
    x[0] = work.h(top, top) - shift;
    x[1] = work.h(top + 1, top);
  } else {
    // The first column of (h - shift) (h - conj(shift)), from differences, which a cluster of values leaves exact.
    const T gap = work.h(top, top) - shift.re;
    const T scale = QuickReciprocal(Abs(gap) + Abs(shift.im) + Abs(work.h(top + 1, top)));
    const T below = work.h(top + 1, top) * scale;
    x[0] = below * work.h(top, top + 1) + gap * (gap * scale) + shift.im * (shift.im * scale);
    x[1] = below * (gap + (work.h(top + 1, top + 1) - shift.re));
    x[2] = below * work.h(top + 2, top + 1);
  }
  team.Sync();
  for (int k = top; k + kLength - 1 <= block.last; ++k) {
    if (k > top) {
      for (int i = 0; i < kLength; ++i) x[i] = work.h(k + i, k - 1);
    }
    ReflectBoth(team, work, active, block, k, x);
  }
  if constexpr (kLength == 3) {
    const T rest[2] = {work.h(block.last - 1, block.last - 2), work.h(block.last, block.last - 2)};
    ReflectBoth(team, work, active, block, block.last - 1, rest);
  }
}

}  // namespace linalg::algorithms::eig
