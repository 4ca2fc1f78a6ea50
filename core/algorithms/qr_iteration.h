// What the implicit QR iterations on real tridiagonal and bidiagonal matrices share.
//
// They find one value after another from the bottom up, and each sweep goes from row 0 to the last row that is left.
// That order is the same for every item, so that items can share lanes, or lie in registers. Above the last unreduced
// block, and in a lane that has converged, a sweep's rotations are the identity.
#pragma once

#include "core/algorithms/scaling.h"

namespace linalg::algorithms {

template <class R>
struct alignas(alignof(Complex<R>)) Rotation {
  // The one that takes (f, g) to (r, 0). A negligible pair just loses g.
  static LINALG_INLINE Rotation Of(R f, R g, R& r) {
    const R square = f * f + g * g;
    const auto is_needed = square > R(kNegligibleSquare<R>);
    const R inverse = QuickReciprocalRoot(square);
    r = Select(is_needed, square * inverse, f);
    return Rotation{f * inverse, g * inverse}.If(is_needed);
  }

  template <class Mask>
  LINALG_INLINE Rotation If(Mask mask) const {
    return {Select(mask, c, R(1)), Select(mask, s, R(0))};
  }

  template <class T>
  LINALG_INLINE void Apply(T& x, T& y) const {
    const T first = x * c + y * s;
    y = y * c - x * s;
    x = first;
  }

  R c, s;
};

// For a positive x that is not tiny.
template <class R>
LINALG_INLINE R QuickRoot(R x) {
  return x * QuickReciprocalRoot(x);
}

// What an iteration needs of a team, beyond core/algorithms/team.h. This one is a thread, which makes each sweep over
// all rows, under masks.
template <class Team>
struct MaskedSweeps : Team {
  // Whether it holds for any item that keeps step with this one.
  template <class Mask>
  static LINALG_INLINE bool AnyItem(Mask mask) {
    return Any(mask);
  }

  // Has one thread call sweep(active), since a sweep is a single chain of rotations.
  template <class R, class Mask, class Sweep>
  static LINALG_INLINE void Lead(R /*first*/, int /*last*/, Mask active, const Sweep& sweep) {
    sweep(active);
  }

  // Calls step(i, goes_on, is_swept) in turn, at least for the rows that are swept. A sweep goes on after its first.
  template <class R, class Mask, class Step>
  static LINALG_INLINE void ForSwept(R first, int last, Mask active, const Step& step) {
    Team::ForSteps(0, last, [&](int i) { step(i, active && first < R(i), active && first <= R(i)); });
  }
};

// Calls sweep(last, first, active) until e is negligible, and returns whether that happened. The block to sweep is rows
// `first` to `last`, in the `active` lanes. d has n entries and e has n - 1; they are scaled, and indexed by [].
template <class R, class Team, class Vector, class Sweep>
LINALG_INLINE auto Iterate(const Team& team, int n, const Vector& d, const Vector& e, FloatOf<R> tolerance,
                           const Sweep& sweep) {
  constexpr int kSweepsPerValue = 30;
  // An entry is first judged by its neighbours on the diagonal, which spares the small values of a graded matrix. If
  // that takes more sweeps than this, it is judged by the norm.
  constexpr int kPatience = 6;
  R norm = Abs(d[n - 1]);
  team.ForSteps(0, n - 1, [&](int i) { norm = Max(norm, Abs(d[i]) + Abs(e[i])); });
  const R normwise = SquaredModulus(norm * R(tolerance)) + R(kNegligibleSquare<R>);
  team.Sync();
  R sweeps_left = static_cast<FloatOf<R>>(kSweepsPerValue * n);
  team.ForStepsDown(1, n, [&](int last) {
    for (int sweeps = 0;; ++sweeps) {
      const R floor = sweeps < kPatience       ? R(kNegligibleSquare<R>)
                      : sweeps < 2 * kPatience ? normwise
                                               : normwise * R(16);
      const auto matters = [&](int i) { return e[i] * e[i] > Abs(d[i] * d[i + 1]) * R(tolerance * tolerance) + floor; };
      const auto active = matters(last - 1) && sweeps_left > R(0);
      if (!team.AnyItem(active)) break;
      sweeps_left = Select(active, sweeps_left - R(1), sweeps_left);
      R first = 0;
      team.ForRows(0, last - 1, [&](int i) {
        const auto splits = active && !matters(i);
        first = Select(splits, R(i + 1), first);
        e[i] = Select(splits, R(0), e[i]);
      });
      sweep(last, team.Largest(first), active);
    }
  });
  return sweeps_left > R(0);
}

}  // namespace linalg::algorithms
