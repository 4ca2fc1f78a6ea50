// Householder's reduction to Hessenberg form.
#pragma once

#include "core/algorithms/eig/work.h"

namespace linalg::algorithms::eig {

// A vector whose squares sum to less than kNegligible is multiplied by this first, so that none of them underflows.
template <class T>
inline constexpr RealOf<T> kMagnification = kIsSingle<T> ? 0x1p90 : 0x1p600;

// I - tau u u^H, whose adjoint takes x to (beta, 0, ...). u is 1, and then the rest of x times `factor`.
template <class T>
struct Reflection {
  // `squares` is of all of x, and is a normal number.
  LINALG_INLINE Reflection(T head, RealOf<T> squares) {
    const RealOf<T> inverse = CopySign(QuickReciprocalRoot(squares), -Re(head));
    beta = squares * inverse;
    const T gap = head - Make<T>(beta);
    tau = gap * -inverse;
    if constexpr (kIsComplex<T>) {
      factor = Conj(gap) * QuickReciprocal(SquaredModulus(gap));
    } else {
      factor = QuickReciprocal(gap);
    }
  }

  RealOf<T> beta;
  T tau, factor;
};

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
LINALG_INLINE void ReduceColumn(const Team& team, const Work<T, Index>& work, Range active, int k) {
  using R = RealOf<T>;
  const int length = active.last - k;
  T* const x = &work.h(k + 1, k);
  T* const u = work.reflector;
  const T head = x[0];
  R scale = 1;
  const auto tail_squares = [&] {
    R sum = 0;
    Share(team, 1, length, [&](int i) { sum = PlusSquare(sum, x[i] * scale); });
    return team.Sum(sum);
  };
  R tail = tail_squares();
  if (PlusSquare(tail, head) < kNegligible<T>) {
    scale = kMagnification<T>;
    tail = tail_squares();
  }
  team.Sync();
  if (tail == 0) {
    Share(team, 1, length, [&](int i) { x[i] = T{}; });
    team.Sync();
    return;
  }
  const Reflection<T> reflection(head * scale, PlusSquare(tail, head * scale));
  Share(team, 0, length, [&](int i) {
    u[i] = i == 0 ? Make<T>(1) : x[i] * scale * reflection.factor;
    x[i] = i == 0 ? Make<T>(reflection.beta * QuickReciprocal(scale)) : T{};
  });
  team.Sync();
  Share(team, k + 1, work.vectors ? work.n : active.last + 1, [&](int j) {
    T* const column = &work.h(k + 1, j);
    const T weight = -(Conj(reflection.tau) * InnerProduct<Team>(u, column, length));
    for (int i = 0; i < length; ++i) column[i] = PlusProduct(column[i], u[i], weight);
  });
  team.Sync();
  ReflectRows(team, &work.h(0, k + 1), work.pitch, {work.vectors ? 0 : active.first, active.last}, u, length,
              reflection.tau);
  if (work.vectors) {
    ReflectRows(team, &work.z(0, k + 1), work.pitch, {active.first + 1, active.last}, u, length, reflection.tau);
  }
  team.Sync();
}

}  // namespace linalg::algorithms::eig
