// Householder reflections of scaled items, with the signs of LAPACK's larfg.
#pragma once

#include "core/algorithms/scaling.h"
#include "core/algorithms/view.h"

namespace linalg::algorithms {

// H = I - tau v v^H, where v is 1 followed by `scale` times the tail of the column that it was made from. That column
// stays as it is, so that nobody has to wait for it to be rewritten.
template <class T>
struct Reflector {
  LINALG_INLINE Reflector Adjoint() const { return {Conj(tau), scale}; }

  T tau;
  T scale;
};

// H^H turns the column into `beta` followed by zeros.
template <class T>
struct Reflection {
  // `tail` is the sum of the squares below `head`.
  static LINALG_INLINE Reflection Of(T head, RealOf<T> tail) {
    using R = RealOf<T>;
    if constexpr (kIsComplex<T>) tail = tail + head.im * head.im;
    const auto is_needed = tail > R(kNegligibleSquare<T>);
    const R square = Select(is_needed, tail + Re(head) * Re(head), R(1));
    const R inverse = QuickReciprocalRoot(square);
    const R rough = square * inverse;
    const R length = CopySign(rough + (square - rough * rough) * (inverse * R(0.5)), Re(head));
    const T pivot = head + Make<T>(length);
    T scale;
    if constexpr (kIsComplex<T>) {
      scale = Conj(pivot) * QuickReciprocal(SquaredModulus(pivot));
    } else {
      scale = QuickReciprocal(pivot);
    }
    const R reciprocal = CopySign(inverse, length);
    const T rough_tau = pivot * reciprocal;
    const T tau = rough_tau + (pivot - rough_tau * length) * reciprocal;  // Rounded as LAPACK's quotient is.
    return {{Select(is_needed, tau, Make<T>(0)), Select(is_needed, scale, Make<T>(0))},
            Select(is_needed, -length, Re(head))};
  }

  Reflector<T> reflector;
  RealOf<T> beta;
};

// Multiplies rows [top, rows) of column j of `a` by H, into `to`, which may be `a`. x(i) gives the column that H was
// made from, whose head is in row `top`.
template <class Team, class T, class Column, class Matrix, class Result>
LINALG_INLINE void ReflectColumn(const Team& team, Reflector<T> h, const Column& x, int top, int rows, const Matrix& a,
                                 int j, const Result& to) {
  const T head = a(top, j);
  T sum = Make<T>(0);
  team.ForRows(top + 1, rows, [&](int i) { sum = PlusProduct(sum, Conj(x(i)), a(i, j)); });
  const T share = -(h.tau * PlusProduct(head, Conj(h.scale), team.Sum(sum)));
  const T factor = share * h.scale;
  team.SetRows(top + 1, rows, to, j, [&](int i) { return PlusProduct(a(i, j), x(i), factor); });
  if (team.leads_line()) to(top, j) = head + share;
}

// Reflects rows [top, rows) of the columns after k, so as to clear column k below row `top`. That column is not
// written: what it would become goes to `beta`. All three results are shared, and can be read on return.
template <class Team, class T, class Matrix, class Result>
LINALG_INLINE void ReduceColumn(const Team& team, const Matrix& a, int top, int rows, int k, int cols, const Result& to,
                                Reflector<T>& reflector, RealOf<T>& beta) {
  RealOf<T> tail = 0;
  team.ForRows(top + 1, rows, [&](int i) { tail = PlusSquare(tail, a(i, k)); });
  const auto reflection = Reflection<T>::Of(a(top, k), team.Sum(tail));
  const auto x = [&](int i) { return a(i, k); };
  team.ForColumns(k + 1, cols,
                  [&](int j) { ReflectColumn(team, reflection.reflector.Adjoint(), x, top, rows, a, j, to); });
  team.ForEach(0, 1, [&](int) {
    reflector = reflection.reflector;
    beta = reflection.beta;
  });
  team.Sync();
}

// Overwrites `cols` columns of a by those of the product of the `count` reflectors that lie below its diagonal.
template <class Team, class T>
LINALG_INLINE void FormQ(const Team& team, View<T> a, int rows, int cols, const Reflector<T>* reflectors, int count) {
  team.ForColumns(count, cols,
                  [&](int j) { team.ForRows(0, rows, [&](int i) { a(i, j) = Make<T>(i == j ? 1 : 0); }); });
  team.Sync();
  team.ForStepsDown(0, count, [&](int k) {
    const Reflector<T> h = reflectors[k];
    const auto x = [&](int i) { return a(i, k); };
    team.ForColumns(k + 1, cols, [&](int j) { ReflectColumn(team, h, x, k, rows, a, j, a); });
    team.Sync();
    const T factor = -(h.tau * h.scale);
    team.ForEach(0, rows, [&](int i) {
      a(i, k) = i < k ? Make<T>(0) : i == k ? Make<T>(1) - h.tau : a(i, k) * factor;
    });
    team.Sync();
  });
}

}  // namespace linalg::algorithms
