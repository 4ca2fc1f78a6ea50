// Scaling by powers of two, after which squares and their sums need no care.
#pragma once

#include "core/algorithms/number.h"

namespace linalg::algorithms {

// Where the largest part of a scaled item lies. It is far above 1, to leave more room for the squares of small ones.
template <class T>
inline constexpr FloatOf<T> kScaledSize = kIsSingle<T> ? 0x1p32 : 0x1p256;

// A sum of squares that is not above this has lost digits to underflow, and is negligible in a scaled item.
template <class T>
inline constexpr FloatOf<T> kNegligibleSquare = kSmallestNormal<T> / kEpsilon<T>;

// The largest part in rows [0, rows) of a column, or Inf if one is not finite.
template <class Team, class Matrix>
LINALG_INLINE auto ColumnSize(const Team& team, int rows, const Matrix& a, int j) {
  using R = decltype(Re(a(0, 0)));
  R largest = 0;
  R spoiled = 0;
  team.ForRows(0, rows, [&](int i) {
    largest = Max(largest, LargerPart(a(i, j)));
    spoiled = PlusSquare(spoiled, a(i, j) * R(0));
  });
  return team.Largest(Select(IsFinite(spoiled), largest, R(INFINITY)));
}

// What undoes the scaling of entries of this size: NaN if they are not finite.
template <class R>
LINALG_INLINE R UnscalingFor(R size) {
  const R power = Max(PowerOfTwoBelow(size) * R(1 / kScaledSize<R>), R(kSmallestNormal<R>));
  return Select(IsFinite(size), power, NotANumber<R>());
}

// A column that cannot be scaled becomes zero, on which every iteration ends at once.
template <class Team, class Matrix, class R>
LINALG_INLINE void ScaleColumn(const Team& team, int rows, const Matrix& a, int j, R unscaling) {
  using T = std::remove_reference_t<decltype(a(0, 0))>;
  const R factor = QuickReciprocal(unscaling);
  team.ForRows(0, rows, [&](int i) { a(i, j) = Select(IsFinite(unscaling), a(i, j) * factor, Make<T>(0)); });
}

// Scales a square matrix, and returns UnscalingFor() it. `sizes` is shared, and is free again after a Sync().
template <class Team, class Matrix, class R>
LINALG_INLINE R ScaleItem(const Team& team, int n, const Matrix& a, R* sizes) {
  team.ForColumns(0, n, [&](int j) {
    const R size = ColumnSize(team, n, a, j);
    if (team.leads_line()) sizes[j] = size;
  });
  team.Sync();
  R size = 0;
  team.ForSteps(0, n, [&](int j) { size = Max(size, sizes[j]); });
  const R unscaling = UnscalingFor(size);
  team.ForColumns(0, n, [&](int j) { ScaleColumn(team, n, a, j, unscaling); });
  team.Sync();
  return unscaling;
}

}  // namespace linalg::algorithms
