// The last steps of eigh and svd, and the whole of both for a thread that has an item to itself.
#pragma once

#include "core/algorithms/bidiagonal.h"
#include "core/algorithms/bidiagonalize.h"
#include "core/algorithms/phase.h"
#include "core/algorithms/tridiagonal.h"
#include "core/algorithms/tridiagonalize.h"
#include "core/ops/info.h"

namespace linalg::algorithms {

// How an item has fared.
template <class R>
struct Outcome {
  template <class Mask>
  static LINALG_INLINE Outcome Of(R unscaling, Mask converged) {
    const R info = Select(IsFinite(unscaling), Select(converged, R(0), R(kInfoNotConverged)), R(kInfoNotFinite));
    return {Select(converged, unscaling, NotANumber<R>()), info};
  }

  R unscaling;  // NaN if it has failed.
  R info;
};

// What an iteration has left in d, as the caller gets it: eigenvalues, or with kSingular, singular values.
template <class R, bool kSingular>
struct Spectrum {
  LINALG_INLINE R Value(int j) const { return (kSingular ? Abs(d[j]) : d[j]) * unscaling; }

  // Where value j and its vectors go.
  template <class Team>
  LINALG_INLINE R Place(const Team& team, int j) const {
    const auto key = [&](int i) { return kSingular ? -Abs(d[i]) : d[i]; };
    R before = 0;
    team.ForSteps(0, n,
                  [&](int i) { before = before + Select(i < j ? key(i) <= key(j) : key(i) < key(j), R(1), R(0)); });
    return before;
  }

  // What column j of the eigenvectors or of P must be multiplied by.
  template <class T>
  LINALG_INLINE T Phase(View<T> z, int j) const {
    return LeadingPhase(n, [&](int i) { return z(i, j); }) * (unscaling * R(0) + R(1));
  }

  // Likewise column j of Q.
  template <class T>
  LINALG_INLINE T LeftPhase(T phase, int j) const {
    return Conj(phase) * CopySign(R(1), d[j]);
  }

  template <class Team, class T>
  LINALG_INLINE void Multiply(const Team& team, View<T> z, int j, T phase) const {
    team.SetRows(0, n, z, j, [&](int i) { return Rephased(z(i, j), phase); });
  }

  int n;
  const R* d;
  R unscaling;
};

template <class Team, class T>
LINALG_INLINE void RotateColumns(const Team& team, int rows, View<T> z, int j, Rotation<RealOf<T>> rotation) {
  team.ForRows(0, rows, [&](int i) { rotation.Apply(z(i, j), z(i, j + 1)); });
}

// Turns the Hermitian matrix of `work` into its eigenvectors, if they are wanted. They and work.d are yet to be placed.
template <class Team, class T>
LINALG_INLINE auto EighAlone(const Team& team, const Tridiagonalization<T, View<T>>& work, bool vectors) {
  using R = RealOf<T>;
  const int n = work.n;
  const R unscaling = ScaleItem(team, n, work.a, work.d);
  work.Reduce(team);
  if (vectors) work.FormQ(team);
  const auto converged =
      DiagonalizeTridiagonal<R>(MaskedSweeps<Team>(), n, work.d, work.e, [&](int i, Rotation<R> rotation) {
        if (vectors) RotateColumns(team, n, work.a, i, rotation);
      });
  const auto outcome = Outcome<R>::Of(unscaling, converged);
  const Spectrum<R, false> spectrum{n, work.d, outcome.unscaling};
  if (vectors) team.ForColumns(0, n, [&](int j) { spectrum.Multiply(team, work.a, j, spectrum.Phase(work.a, j)); });
  return outcome;
}

// Likewise turns `a` into u, and `v` into the transpose of vh.
template <class Team, class T, class Sweeps = MaskedSweeps<Team>>
LINALG_INLINE auto SvdAlone(const Team& team, const Bidiagonalization<T>& work, View<T> a, View<T> v, bool vectors,
                            const Sweeps& sweeps = {}) {
  using R = RealOf<T>;
  const int n = work.n;
  const R unscaling = ScaleItem(team, n, a, work.d);
  work.Reduce(team, a, a.Transposed());
  if (vectors) {
    team.ForColumns(0, n, [&](int j) { team.ForRows(0, n, [&](int i) { v(i, j) = work.SeedOfP(a, i, j); }); });
    work.FormP(team, v);
    work.FormQ(team, a);
  }
  const auto converged =
      DiagonalizeBidiagonal<R>(sweeps, n, work.d, work.e, [&](int i, Rotation<R> left, Rotation<R> right) {
        if (!vectors) return;
        RotateColumns(team, n, a, i, left);
        RotateColumns(team, n, v, i, right);
      });
  const auto outcome = Outcome<R>::Of(unscaling, converged);
  const Spectrum<R, true> spectrum{n, work.d, outcome.unscaling};
  if (!vectors) return outcome;
  team.ForColumns(0, n, [&](int j) {
    const T phase = spectrum.Phase(v, j);
    spectrum.Multiply(team, v, j, phase);
    spectrum.Multiply(team, a, j, spectrum.LeftPhase(phase, j));
  });
  return outcome;
}

}  // namespace linalg::algorithms
