// Similarities without rounding, which set apart the eigenvalues that can be read off and shrink the norm of the rest.
#pragma once

#include "core/algorithms/eig/work.h"

namespace linalg::algorithms::eig {

// How far balancing may raise an entry outside the active block above the largest that the matrix had.
inline constexpr int kMostOuterGrowth = 1 << 16;

template <class Team, class T, class Index>
LINALG_INLINE void Exchange(const Team& team, const Work<T, Index>& work, int p, int q) {
  team.Sync();
  Share(team, 0, work.n, [&](int i) { Swap(work.h(i, p), work.h(i, q)); });
  team.Sync();
  Share(team, 0, work.n, [&](int j) { Swap(work.h(p, j), work.h(q, j)); });
  if (work.vectors && team.rank() == 0) Swap(work.origin[p], work.origin[q]);
  team.Sync();
}

// Moves out of the active block a row or a column that has only its diagonal entry there. False if there is none.
template <class Team, class T, class Index>
LINALG_INLINE bool IsolateOne(const Team& team, const Work<T, Index>& work, Range& active) {
  for (int by_row = 1; by_row >= 0; --by_row) {
    int found = -1;
    Share(team, active.first, active.last + 1, [&](int k) {
      int other = active.first;
      while (other <= active.last && (other == k || IsZero(by_row != 0 ? work.h(k, other) : work.h(other, k)))) ++other;
      if (other > active.last) found = k;
    });
    found = team.Largest(found);
    if (found < 0) continue;
    Exchange(team, work, found, by_row != 0 ? active.last-- : active.first++);
    return true;
  }
  return false;
}

// Evens out each active row and its column by a power of two, and says whether any changed. The sums include the
// diagonal, which stops most scaling that would gain nothing and spoil the vectors (James, Langou and Lowery, 2014).
template <class Team, class T, class Index>
LINALG_INLINE bool BalanceOnce(const Team& team, const Work<T, Index>& work, Range active, RealOf<T> largest) {
  using R = RealOf<T>;
  constexpr R kWidest = kIsSingle<T> ? 0x1p62 : 0x1p510;
  bool changed = false;
  for (int k = active.first; k <= active.last; ++k) {
    R column = 0;
    R row = 0;
    Share(team, active.first, active.last + 1, [&](int i) {
      column += SumOfParts(work.h(i, k));
      row += SumOfParts(work.h(k, i));
    });
    column = team.Sum(column);
    row = team.Sum(row);
    if ((column <= 2 * row && row <= 2 * column) || column == 0 || row == 0) continue;
    const R so_far = work.balance[k];
    const R wanted = PowerOfTwoBelow(Sqrt(2 * row) / Sqrt(column));
    const R factor = Min(Max(wanted, 1 / kWidest / so_far), kWidest / so_far);
    const R inverse = 1 / factor;
    if (!(column * factor + row * inverse < R{0.95} * (column + row))) continue;
    R outer = 0;
    Share(team, 0, active.first, [&](int i) { outer = Max(outer, LargerPart(work.h(i, k)) * factor); });
    Share(team, active.last + 1, work.n, [&](int j) { outer = Max(outer, LargerPart(work.h(k, j)) * inverse); });
    if (team.Largest(outer) > kMostOuterGrowth * largest) continue;
    team.Sync();
    Share(team, 0, work.n, [&](int i) {
      if (i == k) {
        work.balance[k] = so_far * factor;
      } else {
        work.h(i, k) = work.h(i, k) * factor;
        work.h(k, i) = work.h(k, i) * inverse;
      }
    });
    team.Sync();
    changed = true;
  }
  return changed;
}

}  // namespace linalg::algorithms::eig
