// Householder QR, with each column scaled by itself.
#pragma once

#include "core/algorithms/householder.h"

namespace linalg::algorithms {

// All of it is shared by the team.
template <class T, class Matrix = View<T>>
struct QrFactors {
  using R = RealOf<T>;

  // Returns 0, or NaN if the item is not finite. Adding that to a result spoils it when it should be.
  template <class Team>
  LINALG_INLINE R Factor(const Team& team) const {
    team.ForColumns(0, cols, [&](int j) {
      const R unscaling = UnscalingFor(ColumnSize(team, rows, a, j));
      ScaleColumn(team, rows, a, j, unscaling);
      if (team.leads_line()) unscalings[j] = unscaling;
    });
    team.Sync();
    R spoiler = 0;
    team.ForSteps(0, cols, [&](int j) { spoiler = spoiler + unscalings[j] * R(0); });
    team.ForSteps(0, count(), [&](int k) { ReduceColumn(team, a, k, rows, k, cols, a, reflectors[k], diagonal[k]); });
    return spoiler;
  }

  // An entry of R; or with `raw`, of a reflector below it.
  LINALG_INLINE T Entry(int i, int j, bool raw, R spoiler) const {
    const T stored = i == j ? Make<T>(diagonal[j]) : a(i, j);
    const T entry = i <= j ? stored * unscalings[j] : raw ? stored * reflectors[j].scale : Make<T>(0);
    return entry + Make<T>(spoiler, spoiler);
  }

  // Overwrites the factors. `a` must have room for these columns.
  template <class Team>
  LINALG_INLINE void FormColumnsOfQ(const Team& team, int columns) const {
    FormQ(team, a, rows, columns, reflectors, count());
  }

  LINALG_INLINE int count() const { return rows < cols ? rows : cols; }

  int rows, cols;
  Matrix a;
  Reflector<T>* reflectors;  // count() of them.
  R* diagonal;               // Likewise.
  R* unscalings;             // One for each column.
};

}  // namespace linalg::algorithms
