// The eigenvalues of a real symmetric tridiagonal matrix, by implicit QR with Wilkinson's shift.
#pragma once

#include "core/algorithms/qr_iteration.h"

namespace linalg::algorithms {

// Leaves the values in d, in no order, on the terms of Iterate(). rotate(i, rotation) is called for each row of a
// sweep in turn; applied to columns i and i + 1 of Q, the rotations make it the eigenvectors.
template <class R, class Team, class Vector, class Rotate>
LINALG_INLINE auto DiagonalizeTridiagonal(const Team& team, int n, const Vector& d, const Vector& e,
                                          const Rotate& rotate) {
  const auto sweep = [&](int last, R first, auto active) {
    const R half_gap = (d[last - 1] - d[last]) * R(0.5);
    const R square = e[last - 1] * e[last - 1];
    const R radius = QuickRoot(half_gap * half_gap + square);
    const R shift = d[last] - square * QuickReciprocal(half_gap + CopySign(radius, half_gap));

    Rotation<R> rotation{1, 1};
    R chased = 0;  // What the next rotation turns the bulge into.
    R moved = 0;   // From the next diagonal entry to those before it.
    team.ForSwept(first, last, active, [&](int i, auto goes_on, auto is_swept) {
      const R diagonal = d[i] - Select(goes_on, moved, R(0));
      const R bulge = Select(goes_on, rotation.s * e[i], e[i]);
      const R beside = Select(goes_on, rotation.c * e[i], e[i]);
      R r;
      rotation = Rotation<R>::Of(Select(goes_on, chased, diagonal - shift), bulge, r);
      if (i > 0) e[i - 1] = Select(goes_on, r, e[i - 1]);
      const R change = (d[i + 1] - diagonal) * rotation.s + (beside + beside) * rotation.c;
      moved = rotation.s * change;
      chased = rotation.c * change - beside;
      d[i] = Select(is_swept, diagonal + moved, d[i]);
      rotate(i, rotation.If(is_swept));
    });
    d[last] = Select(active, d[last] - moved, d[last]);
    e[last - 1] = Select(active, chased, e[last - 1]);
  };
  return Iterate<R>(team, n, d, e, kEpsilon<R>, [&](int last, R first, auto active) {
    team.Lead(first, last, active, [&](auto mask) { sweep(last, first, mask); });
  });
}

}  // namespace linalg::algorithms
