// Householder's reduction to Hessenberg form.
#pragma once

#include "core/algorithms/eig/work.h"
#include "core/algorithms/householder.h"

namespace linalg::algorithms::eig {

// u^H x, in several sums where vectors can take them.
template <class Team, class T>
LINALG_INLINE T InnerProduct(const T* u, const T* x, int length) {
  constexpr int kSums = Team::kRowsAtOnce == 1 ? 1 : 64 / sizeof(T);
  T sum{};
  int i = 0;
  if (kSums > 1 && length >= 2 * kSums) {
    T sums[kSums] = {};
    for (; i + kSums <= length; i += kSums) {
      for (int s = 0; s < kSums; ++s) sums[s] = PlusProduct(sums[s], Conj(u[i + s]), x[i + s]);
    }
    for (const T part : sums) sum = sum + part;
  }
  for (; i < length; ++i) sum = PlusProduct(sum, Conj(u[i]), x[i]);
  return sum;
}

// Multiplies rows of the `length` columns that start at `columns` by I - tau u u^H.
template <class Team, class T, class Index>
LINALG_INLINE void ReflectRows(const Team& team, T* columns, Index pitch, Range rows, const T* u, int length, T tau) {
  ShareRows(team, rows.first, rows.last + 1, [&](int top, int count) {
    T sums[Team::kRowsAtOnce];
    for (int i = 0; i < count; ++i) sums[i] = columns[top + i];
    for (int j = 1; j < length; ++j) {
      const T* const column = columns + top + j * pitch;
      const T weight = u[j];
      for (int i = 0; i < count; ++i) sums[i] = PlusProduct(sums[i], column[i], weight);
    }
    for (int j = 0; j < length; ++j) {
      T* const column = columns + top + j * pitch;
      const T weight = -(tau * Conj(u[j]));
      for (int i = 0; i < count; ++i) column[i] = PlusProduct(column[i], sums[i], weight);
    }
  });
}

// Clears column k below its subdiagonal.
template <class Team, class T, class Index>
LINALG_INLINE void ReduceHessenbergColumn(const Team& team, const Work<T, Index>& work, Range active, int k) {
  using R = RealOf<T>;
  const int length = active.last - k;
  T* const x = &work.h(k + 1, k);
  T* const u = work.reflector;
  const T head = x[0];
  R tail = 0;
  Share(team, 1, length, [&](int i) { tail = PlusSquare(tail, x[i]); });
  const auto reflection = Reflection<T>::Of(head, team.Sum(tail));
  const T tau = reflection.reflector.tau;
  team.Sync();
  Share(team, 0, length, [&](int i) {
    u[i] = i == 0 ? Make<T>(1) : x[i] * reflection.reflector.scale;
    x[i] = Make<T>(i == 0 ? reflection.beta : 0);
  });
  team.Sync();
  if (IsZero(tau)) return;
  Share(team, k + 1, work.vectors ? work.n : active.last + 1, [&](int j) {
    T* const column = &work.h(k + 1, j);
    const T weight = -(Conj(tau) * InnerProduct<Team>(u, column, length));
    for (int i = 0; i < length; ++i) column[i] = PlusProduct(column[i], u[i], weight);
  });
  team.Sync();
  ReflectRows(team, &work.h(0, k + 1), work.pitch, {work.vectors ? 0 : active.first, active.last}, u, length, tau);
  if (work.vectors) {
    ReflectRows(team, &work.z(0, k + 1), work.pitch, {active.first + 1, active.last}, u, length, tau);
  }
  team.Sync();
}

}  // namespace linalg::algorithms::eig
