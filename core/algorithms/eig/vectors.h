// Eigenvectors from the Schur form, one at a time.
#pragma once

#include "core/algorithms/eig/work.h"
#include "core/algorithms/phase.h"
#include "core/algorithms/view.h"

namespace linalg::algorithms::eig {

// x / pivot, where a pivot below `floor`, as at a repeated eigenvalue, counts as that.
template <class R>
LINALG_INLINE Complex<R> OverPivot(Complex<R> x, Complex<R> pivot, R floor) {
  return x * ReciprocalOf(LargerPart(pivot) < floor ? Complex<R>{floor, 0} : pivot);
}

// Replaces (x, y) by its product with the inverse of [a b; c d], with complete pivoting.
template <class R>
LINALG_INLINE void SolveTwoByTwo(Complex<R> a, Complex<R> b, Complex<R> c, Complex<R> d, R floor, Complex<R>& x,
                                 Complex<R>& y) {
  if (Max(LargerPart(c), LargerPart(d)) > Max(LargerPart(a), LargerPart(b))) {
    Swap(a, c);
    Swap(b, d);
    Swap(x, y);
  }
  const bool crossed = LargerPart(b) > LargerPart(a);
  if (crossed) {
    Swap(a, b);
    Swap(c, d);
  }
  const Complex<R> inverse = OverPivot<R>({1, 0}, a, floor);
  const Complex<R> multiplier = c * inverse;
  y = OverPivot(y - multiplier * x, d - multiplier * b, floor);
  x = x * inverse - (b * inverse) * y;
  if (crossed) Swap(x, y);
}

template <class T>
LINALG_INLINE ComplexOf<T> PlusMixedProduct(ComplexOf<T> sum, T x, ComplexOf<T> y) {
  if constexpr (kIsComplex<T>) {
    return PlusProduct(sum, x, y);
  } else {
    return sum + y * x;
  }
}

// Leaves in `solution`, up to row k, the eigenvector of h whose value ends there: of a pair, the first. Returns that
// value.
template <class Team, class T, class Index>
LINALG_INLINE ComplexOf<T> SubstituteBack(const Team& team, const Work<T, Index>& work, int k) {
  using R = RealOf<T>;
  using C = ComplexOf<T>;
  // While the solution stays below this, no division by kNegligible overflows.
  constexpr R kLargestEntry = 1024;
  C value = Complexified(work.h(k, k));
  C upper{};  // The entries of a block's two rows, or only the lower one.
  C lower{1, 0};
  if (EndsPair(work, k)) {
    const TwoByTwo<T> values = BlockAt(work, k - 1);
    const R scale = QuickReciprocal(UnitOf(Max(LargerPart(values.offset), LargerPart(work.h(k, k - 1)))));
    value = values.first;
    upper = values.offset * scale;
    lower = Complexified(work.h(k, k - 1) * scale);
  }
  const R floor = Max(kEpsilon<T> * SumOfParts(value), kNegligible<T>);
  Share(team, 0, k, [&](int i) { work.remainder[i] = C{}; });
  for (int j = k; j >= 0;) {
    const int top = EndsPair(work, j) ? j - 1 : j;
    if (j < k && top < j) {
      upper = work.remainder[top];
      lower = work.remainder[j];
      SolveTwoByTwo(Complexified(work.h(top, top)) - value, Complexified(work.h(top, j)), Complexified(work.h(j, top)),
                    Complexified(work.h(j, j)) - value, floor, upper, lower);
    } else if (j < k) {
      upper = C{};
      lower = OverPivot(work.remainder[j], Complexified(work.h(j, j)) - value, floor);
    }
    if (const R size = Max(LargerPart(upper), LargerPart(lower)); size > kLargestEntry) {
      const R scale = 1 / UnitOf(size);
      upper = upper * scale;
      lower = lower * scale;
      Share(team, 0, top, [&](int i) { work.remainder[i] = work.remainder[i] * scale; });
      Share(team, j + 1, k + 1, [&](int i) { work.solution[i] = work.solution[i] * scale; });
    }
    Share(team, 0, top, [&](int i) {
      const C sum = PlusMixedProduct(work.remainder[i], work.h(i, j), -lower);
      work.remainder[i] = kIsComplex<T> ? sum : PlusMixedProduct(sum, work.h(i, top), -upper);
    });
    if (team.rank() == 0) {
      work.solution[top] = upper;
      work.solution[j] = lower;
    }
    team.Sync();
    j = top - 1;
  }
  return value;
}

// Takes the solution back through z, the balancing and the permutation, and normalizes it in its own place.
template <class Team, class T, class Index>
LINALG_INLINE void TransformBack(const Team& team, const Work<T, Index>& work, int k) {
  using R = RealOf<T>;
  using C = ComplexOf<T>;
  C* const v = work.remainder;
  R largest = 0;
  ShareRows(team, 0, work.n, [&](int top, int count) {
    // The parts lie apart, for the sake of vectors.
    R re[Team::kRowsAtOnce];
    R im[Team::kRowsAtOnce];
    for (int i = 0; i < count; ++i) re[i] = im[i] = 0;
    for (int j = 0; j <= k; ++j) {
      const T* const column = &work.z(top, j);
      const C weight = work.solution[j];
      for (int i = 0; i < count; ++i) {
        const C sum = PlusMixedProduct({re[i], im[i]}, column[i], weight);
        re[i] = sum.re;
        im[i] = sum.im;
      }
    }
    for (int i = 0; i < count; ++i) {
      const C entry = C{re[i], im[i]} * work.balance[top + i];
      v[work.origin[top + i]] = entry;
      largest = Max(largest, LargerPart(entry));
    }
  });
  largest = team.Largest(largest);
  const R scale = QuickReciprocal(UnitOf(largest));
  team.Sync();
  R squares = 0;
  Share(team, 0, work.n, [&](int i) {
    v[i] = v[i] * scale;
    squares = PlusSquare(squares, v[i]);
  });
  const R inverse_length = QuickReciprocalRoot(team.Sum(squares));
  team.Sync();
  const C factor = LeadingPhase(work.n, [&](int i) { return v[i]; }) * inverse_length;
  const R leading = R{0.89} * largest * scale * inverse_length;
  Share(team, 0, work.n, [&](int i) {
    const C entry = v[i] * factor;
    // Rounding leaves the leading entry not quite real.
    const bool is_real = entry.re > leading && Abs(entry.im) <= kEpsilon<T> * entry.re;
    work.solution[i] = {entry.re, is_real ? 0 : entry.im};
  });
  team.Sync();
}

// Whether the solution's residual is as small as it would be without balancing. `value` is of `scale` times a, whose
// largest entry is near 1.
template <class Team, class T, class Index>
LINALG_INLINE bool HasSmallResidual(const Team& team, const Work<T, Index>& work, const Item<T>& a, RealOf<T> scale,
                                    ComplexOf<T> value) {
  using R = RealOf<T>;
  R residual_squares = 0;
  R matrix_squares = 0;
  Share(team, 0, work.n, [&](int i) {
    ComplexOf<T> sum = -value * work.solution[i];
    for (int j = 0; j < work.n; ++j) {
      const T entry = a.Get(i, j) * scale;
      sum = PlusMixedProduct(sum, entry, work.solution[j]);
      matrix_squares = PlusSquare(matrix_squares, entry);
    }
    residual_squares = PlusSquare(residual_squares, sum);
  });
  const R tolerance = kEpsilon<T> * (4 + Sqrt(static_cast<R>(work.n)));
  return team.Sum(residual_squares) <= tolerance * tolerance * team.Sum(matrix_squares);
}

}  // namespace linalg::algorithms::eig
