// Reduces a scaled square matrix to a real upper bidiagonal one: A = Q B P^T. P is transposed and not conjugated, so
// that rows are treated just as columns are.
#pragma once

#include "core/algorithms/householder.h"

namespace linalg::algorithms {

// All of it is shared by the team. The vectors have n entries.
template <class T>
struct Bidiagonalization {
  using R = RealOf<T>;

  // Leaves the reflectors of Q in the columns of `a`, and those of P in the columns of `transpose`. That is
  // a.Transposed(), or other memory, in which case the part that is left to reduce goes back and forth between the two.
  template <class Team, class Matrix>
  LINALG_INLINE void Reduce(const Team& team, const Matrix& a, const Matrix& transpose) const {
    team.ForSteps(0, n, [&](int k) {
      ReduceColumn(team, a, k, n, k, n, transpose.Transposed(), left[k], d[k]);
      if (k + 1 < n) ReduceColumn(team, transpose, k + 1, n, k, n, a.Transposed(), right[k], e[k]);
    });
  }

  template <class Team>
  LINALG_INLINE void FormQ(const Team& team, View<T> a) const {
    algorithms::FormQ(team, a, n, n, left, n);
  }

  // What FormP() starts from. Moved by one column, the reflectors form P in place.
  static LINALG_INLINE T SeedOfP(View<T> a, int i, int j) {
    return j > 0 && i > j ? a(j - 1, i) : Make<T>(i == j ? 1 : 0);
  }

  template <class Team>
  LINALG_INLINE void FormP(const Team& team, View<T> seeds) const {
    if (n > 1) algorithms::FormQ(team, seeds.From(1, 1), n - 1, n - 1, right, n - 1);
  }

  int n;
  R* d;  // The diagonal.
  R* e;  // The entries above it.
  Reflector<T>* left;
  Reflector<T>* right;
};

}  // namespace linalg::algorithms
