// The singular values of a real upper bidiagonal matrix, by Golub and Kahan's implicit QR.
#pragma once

#include "core/algorithms/qr_iteration.h"

namespace linalg::algorithms {

template <class R, class Team, class Vector, class Rotate>
struct BidiagonalSweeps {
  // The shift is the smaller singular value of the last 2 x 2 block.
  template <class Mask>
  LINALG_INLINE void Shifted(int last, R first, Mask active, R top) const {
    const R above = Abs(d[last - 1]);
    const R below = Abs(d[last]);
    const R square = e[last - 1] * e[last - 1];
    const R twice_larger =
        QuickRoot(SquaredModulus(above + below) + square) + QuickRoot(SquaredModulus(above - below) + square);
    const R shift = (above + above) * below * QuickReciprocal(twice_larger);
    const R start = (Abs(top) - shift) * (CopySign(R(1), top) + shift * QuickReciprocal(top));

    Rotation<R> left{1, 0};
    R chased = 0;
    R diagonal = 0;
    team.ForSwept(first, last, active, [&](int i, auto goes_on, auto is_swept) {
      R r;
      const auto right = Rotation<R>::Of(Select(goes_on, chased, start), Select(goes_on, left.s * e[i], e[i]), r);
      if (i > 0) e[i - 1] = Select(goes_on, r, e[i - 1]);
      R pivot = Select(goes_on, diagonal, d[i]);
      chased = Select(goes_on, left.c * e[i], e[i]);
      right.Apply(pivot, chased);
      diagonal = right.c * d[i + 1];
      left = Rotation<R>::Of(pivot, right.s * d[i + 1], r);
      left.Apply(chased, diagonal);
      d[i] = Select(is_swept, r, d[i]);
      rotate(i, left.If(is_swept), right.If(is_swept));
    });
    d[last] = Select(active, diagonal, d[last]);
    e[last - 1] = Select(active, chased, e[last - 1]);
  }

  // Demmel and Kahan's sweep, which subtracts nothing, and brings a zero on the diagonal to the bottom at once.
  template <class Mask>
  LINALG_INLINE void Unshifted(int last, R first, Mask active) const {
    Rotation<R> left{1, 0};
    Rotation<R> right{1, 0};
    team.ForSwept(first, last, active, [&](int i, auto goes_on, auto is_swept) {
      R r;
      right = Rotation<R>::Of(d[i] * right.c, e[i], r).If(is_swept);
      if (i > 0) e[i - 1] = Select(goes_on, left.s * r, e[i - 1]);
      left = Rotation<R>::Of(left.c * r, d[i + 1] * right.s, r).If(is_swept);
      d[i] = Select(is_swept, r, d[i]);
      rotate(i, left, right);
    });
    const R rest = d[last] * right.c;
    d[last] = Select(active, rest * left.c, d[last]);
    e[last - 1] = Select(active, rest * left.s, e[last - 1]);
  }

  const Team& team;
  const Vector& d;
  const Vector& e;
  const Rotate& rotate;
};

// Leaves the values in d, with either sign and in no order, on the terms of Iterate(). rotate(i, left, right) is
// called for each row of a sweep in turn, with the rotations of columns i and i + 1 of U and of V.
template <class R, class Team, class Vector, class Rotate>
LINALG_INLINE auto DiagonalizeBidiagonal(const Team& team, int n, const Vector& d, const Vector& e,
                                         const Rotate& rotate) {
  // A diagonal entry that is a smaller part of its block than this would swallow a shift.
  constexpr FloatOf<R> kLeastShifted = kIsSingle<R> ? 0x1p-17 : 0x1p-39;
  const BidiagonalSweeps<R, Team, Vector, Rotate> sweeps{team, d, e, rotate};
  return Iterate<R>(team, n, d, e, 2 * kEpsilon<R>, [&](int last, R first, auto active) {
    R least = Abs(d[last]);
    R largest = least;
    R top = 0;
    team.ForRows(0, last, [&](int i) {
      const auto is_swept = first <= R(i);
      least = Select(is_swept, Min(least, Abs(d[i])), least);
      largest = Select(is_swept, Max(largest, Abs(d[i]) + Abs(e[i])), largest);
      top = Select(is_swept && R(i) <= first, d[i], top);
    });
    top = team.Sum(top);
    const auto takes_shift = -team.Largest(-least) > team.Largest(largest) * R(kLeastShifted);
    if (const auto shifted = active && takes_shift; team.AnyItem(shifted)) {
      team.Lead(first, last, shifted, [&](auto mask) { sweeps.Shifted(last, first, mask, top); });
    }
    if (const auto unshifted = active && !takes_shift; team.AnyItem(unshifted)) {
      team.Lead(first, last, unshifted, [&](auto mask) { sweeps.Unshifted(last, first, mask); });
    }
  });
}

}  // namespace linalg::algorithms
