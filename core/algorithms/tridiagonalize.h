// Reduces a scaled Hermitian matrix to a real tridiagonal one, Q^H A Q.
#pragma once

#include "core/algorithms/householder.h"

namespace linalg::algorithms {

// Both triangles are kept, so that a line touches no column but its own, which may then lie in its registers. Lines
// have one lane. The vectors are shared, and have n entries.
template <class T, class Matrix>
struct Tridiagonalization {
  using R = RealOf<T>;

  // Leaves the reflectors in the rows of the upper triangle.
  template <class Team>
  LINALG_INLINE void Reduce(const Team& team) const {
    team.ForSteps(0, n - 1, [&](int k) {
      team.ForColumns(k, n, [&](int j) { x[j] = a(k, j) = Conj(a(k, j)); });
      team.Sync();
      R tail = 0;
      team.ForRows(k + 2, n, [&](int i) { tail = PlusSquare(tail, x[i]); });
      const auto reflection = Reflection<T>::Of(x[k + 1], tail);
      const Reflector<T> h = reflection.reflector;
      team.ForColumns(k, k + 1, [&](int j) {
        d[k] = Re(a(k, j));
        e[k] = reflection.beta;
        reflectors[k] = h;
      });
      team.ForColumns(k + 1, n, [&](int j) {
        T sum = Make<T>(0);
        team.ForRows(k + 2, n, [&](int i) { sum = PlusProduct(sum, Conj(a(i, j)), x[i]); });
        p[j] = h.tau * PlusProduct(Conj(a(k + 1, j)), h.scale, sum);
        v[j] = j == k + 1 ? Make<T>(1) : a(k, j) * h.scale;
      });
      team.Sync();
      // With p = tau A v, H^H A H = A - v p^H - p v^H + (conj(tau) v^H p) v v^H.
      T overlap = Make<T>(0);
      team.ForRows(k + 1, n, [&](int i) { overlap = PlusProduct(overlap, Conj(v[i]), p[i]); });
      const R weight = Re(Conj(h.tau) * overlap);
      team.ForColumns(k + 1, n, [&](int j) {
        const T of_v = Conj(v[j] * weight - p[j]);
        const T of_p = -Conj(v[j]);
        team.SetRows(k + 1, n, a, j, [&](int i) { return PlusProduct(PlusProduct(a(i, j), v[i], of_v), p[i], of_p); });
      });
    });
    team.ForColumns(n - 1, n, [&](int j) { d[n - 1] = Re(a(n - 1, j)); });
    team.Sync();
  }

  // Overwrites the matrix by Q, from its last row up.
  template <class Team>
  LINALG_INLINE void FormQ(const Team& team) const {
    team.ForColumns(0, n, [&](int j) { a(n - 1, j) = Make<T>(j == n - 1 ? 1 : 0); });
    team.ForStepsDown(0, n - 1, [&](int k) {
      T* const tail = k % 2 == 0 ? x : v;  // The step before may still be reading the other.
      team.ForColumns(0, n, [&](int j) {
        tail[j] = a(k, j);
        a(k, j) = Make<T>(j == k ? 1 : 0);
      });
      team.Sync();
      const auto column = [&](int i) { return tail[i]; };
      team.ForColumns(k + 1, n, [&](int j) { ReflectColumn(team, reflectors[k], column, k + 1, n, a, j, a); });
    });
    team.Sync();
  }

  int n;
  Matrix a;
  R* d;  // The diagonal.
  R* e;  // The entries beside it.
  Reflector<T>* reflectors;
  T *x, *v, *p;  // To work in.
};

// Entry (i, j) of a Hermitian matrix, of which stored(i, j) gives the lower triangle.
template <class Stored>
LINALG_INLINE auto HermitianEntry(const Stored& stored, int64_t i, int64_t j) {
  const auto entry = i >= j ? stored(i, j) : stored(j, i);
  return Make<std::remove_const_t<decltype(entry)>>(Re(entry), i > j ? Im(entry) : i < j ? -Im(entry) : 0);
}

}  // namespace linalg::algorithms
