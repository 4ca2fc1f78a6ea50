// The matrix exponential: a Taylor polynomial of degree 18 in five products (Bader, Blanes and Casas, 2019), with
// scaling and squaring. It may run in lanes.
//
// The exponential is held as f + diag(units), where each unit is 1 until its diagonal entry has decayed, and then 0.
// So a slow mode is not rounded away against 1 while a fast one calls for squarings, and a decayed one keeps its
// digits.
#pragma once

#include "core/algorithms/number.h"
#include "core/ops/info.h"

namespace linalg::algorithms::exponential {

inline constexpr int kMatrices = 5;
inline constexpr int32_t kInfoOverflow = 1;

// Inf for NaN, so that a maximum keeps it.
template <class T>
LINALG_INLINE RealOf<T> EntrySize(T x) {
  return Select(IsFinite(x), LargerPart(x), RealOf<T>(INFINITY));
}

// A power of two, at most 1, that keeps the sixth power of a matrix with this finite largest entry in range.
template <class R>
LINALG_INLINE R FirstScale(R largest, int64_t n) {
  using F = FloatOf<R>;
  const R limit = static_cast<F>(kIsSingle<R> ? 0x1p20 : 0x1p160) / static_cast<F>(n);
  return PowerOfTwoBelow(limit / Max(largest, limit));
}

// The power of two, at most 1, with which the polynomial is exact to rounding. The sums are of the squared entries of
// a^2 and a^3, whose norms bound all higher powers, and far more closely than that of a does.
template <class R>
LINALG_INLINE R SecondScale(R square_sum, R cube_sum) {
  using F = FloatOf<R>;
  // In single precision the series would allow 3, but its terms then cancel.
  constexpr F kRadius = kIsSingle<R> ? 1.5 : 1.09;
  constexpr F kSquare = kRadius * kRadius;
  R scale = F{1};
  while (true) {
    const auto exceeds = Max(square_sum * R(kSquare), cube_sum) > R(kSquare * kSquare * kSquare);
    if (!Any(exceeds)) return scale;
    scale = Select(exceeds, scale * R(F{0.5}), scale);
    square_sum = square_sum * R(F{0x1p-4});
    cube_sum = cube_sum * R(F{0x1p-6});
  }
}

// The polynomial less I is f + (p + kShift I + y) y, with y = q + l r. From an entry of a, a^2, a^3 and a^6, this makes
// one of l, r, q and p in their places, and one of f. The coefficients solve that identity to working precision.
template <class T>
LINALG_INLINE void Combine(RealOf<T> scale, T& a_l, T& a2_r, T& a3_q, T& a6_p, T& f) {
  using R = RealOf<T>;
  const auto c = [](double coefficient) { return R(static_cast<FloatOf<T>>(coefficient)); };
  const R cube = scale * scale * scale;
  const T a = a_l * scale;
  const T a2 = a2_r * (scale * scale);
  const T a3 = a3_q * cube;
  const T a6 = a6_p * (cube * cube);
  a_l = a3 * c(0.0009765625) + a2 * c(0.0087890625) + a * c(0.10986328125);
  a2_r = a6 * c(1.279762695435848e-05) + a3 * c(0.015472330987819402) + a2 * c(0.08435395836628463);
  a3_q = a6 * c(-1.391802575160607e-05) + a3 * c(0.029555257042931552) + a2 * c(0.06759613017704597) +
         a * c(-0.06764045190713819);
  a6_p = a6 * c(3.3497501708607054e-05) + a3 * c(-0.0069821012248805206) + a2 * c(0.05717798464788655) +
         a * c(1.680158138789062);
  f = a6 * c(-0.0006409274300585366) + a3 * c(0.4989210256916943) + a2 * c(1.3626670832081904) +
      a * c(0.24591022090110864);
}

// Leaves only f += p y to be done.
template <class T>
LINALG_INLINE void PrepareLastProduct(T y, T& p, T& f) {
  constexpr auto kShift = static_cast<FloatOf<T>>(-11.148502971774368);
  p = p + y;
  f = f + y * RealOf<T>(kShift);
}

// Moves the unit into its diagonal entry of f, if their sum has decayed.
template <class T>
LINALG_INLINE void AbsorbUnit(T& f, RealOf<T>& unit) {
  using R = RealOf<T>;
  using F = FloatOf<T>;
  const T whole = Make<T>(Re(f) + unit, Im(f));
  const auto decayed = SquaredModulus(whole) < R(static_cast<F>(0.16));
  f = Select(decayed, whole, f);
  unit = Select(decayed, R(F{0}), unit);
}

// Replaces space.matrices[0] by its exponential, or by NaN, and returns `info` as a real number. A Space is the
// threads that share an item, and their memory:
//
//   matrices[kMatrices], units[n]   Each thread reaches its own entries as matrix[e], and all of the units.
//   ForEach(f(e, i, j)), ForEachOnDiagonal(f(e, i))
//   Multiply(x, y, product), AddProduct(x, y, sum)
//   Sum(x), Largest(x), Sync()      Over the threads.
//   Continues(mask)                 Whether any item that keeps step with this one has it set, and the caller waits.
template <class T, class Space>
LINALG_INLINE RealOf<T> Exponentiate(Space& space, int64_t n) {
  using R = RealOf<T>;
  using F = FloatOf<T>;
  const R zero = F{0};
  const R one = F{1};
  auto& a = space.matrices[0];
  auto& a2 = space.matrices[1];
  auto& a3 = space.matrices[2];
  auto& a6 = space.matrices[3];
  auto& f = space.matrices[4];
  const auto largest_of = [&](const auto& matrix) {
    R largest = zero;
    space.ForEach([&](auto e, auto, auto) { largest = Max(largest, EntrySize(matrix[e])); });
    return space.Largest(largest);
  };
  const auto squares_of = [&](const auto& matrix) {
    R sum = zero;
    space.ForEach([&](auto e, auto, auto) { sum = PlusSquare(sum, matrix[e]); });
    return space.Sum(sum);
  };

  const R largest = largest_of(a);
  const auto finite = IsFinite(largest);
  R scale = FirstScale(Select(finite, largest, zero), n);
  space.ForEach([&](auto e, auto, auto) { a[e] = Select(finite, a[e] * scale, Make<T>(zero, zero)); });
  space.Multiply(a, a, a2);
  space.Multiply(a2, a, a3);
  const R second_scale = SecondScale(squares_of(a2), squares_of(a3));
  scale = scale * second_scale;
  space.Multiply(a3, a3, a6);
  space.ForEach([&](auto e, auto, auto) { Combine(second_scale, a[e], a2[e], a3[e], a6[e], f[e]); });
  space.AddProduct(a, a2, a3);
  space.ForEach([&](auto e, auto, auto) { PrepareLastProduct(a3[e], a6[e], f[e]); });
  space.AddProduct(a6, a3, f);

  space.ForEachOnDiagonal([&](auto, auto i) { space.units[i] = one; });
  for (;; scale = Min(scale + scale, one)) {
    space.ForEachOnDiagonal([&](auto e, auto i) { AbsorbUnit(f[e], space.units[i]); });
    const auto squares = scale < one;
    if (!space.Continues(squares)) break;
    space.Sync();
    space.ForEach([&](auto e, auto i, auto j) { a[e] = f[e] * (space.units[i] + space.units[j]); });
    space.AddProduct(f, f, a);
    space.ForEach([&](auto e, auto, auto) { f[e] = Select(squares, a[e], f[e]); });
  }
  space.ForEachOnDiagonal([&](auto e, auto i) { f[e] = Make<T>(Re(f[e]) + space.units[i], Im(f[e])); });

  const auto in_range = IsFinite(largest_of(f));
  const auto sound = finite && in_range;
  space.ForEach([&](auto e, auto, auto) { a[e] = Select(sound, f[e], NotANumber<T>()); });
  return Select(finite, Select(in_range, zero, R(F{kInfoOverflow})), R(F{kInfoNotFinite}));
}

}  // namespace linalg::algorithms::exponential
