// Arithmetic on one element of as many matrices as there are SIMD lanes.
#pragma once

#include "core/cpu/simd.h"

namespace linalg::cpu {

// Real and imaginary parts lie in vectors of their own, so that complex arithmetic needs no shuffles.
template <class T>
struct InterleavedValue {
  static HWY_INLINE InterleavedValue All(T x) {
    if constexpr (kIsComplex<T>) {
      return {hn::Set(VectorTag<T>(), x.real()), hn::Set(VectorTag<T>(), x.imag())};
    } else {
      return {hn::Set(VectorTag<T>(), x), hn::Zero(VectorTag<T>())};
    }
  }

  Vector<T> re;
  Vector<T> im;  // Never read or stored if T is real.
};

// sum + x y.
template <class T>
HWY_INLINE InterleavedValue<T> PlusProduct(InterleavedValue<T> sum, InterleavedValue<T> x, InterleavedValue<T> y) {
  sum.re = hn::MulAdd(x.re, y.re, sum.re);
  if constexpr (kIsComplex<T>) {
    sum.re = hn::NegMulAdd(x.im, y.im, sum.re);
    sum.im = hn::MulAdd(x.im, y.re, hn::MulAdd(x.re, y.im, sum.im));
  }
  return sum;
}

// sum - x y.
template <class T>
HWY_INLINE InterleavedValue<T> MinusProduct(InterleavedValue<T> sum, InterleavedValue<T> x, InterleavedValue<T> y) {
  sum.re = hn::NegMulAdd(x.re, y.re, sum.re);
  if constexpr (kIsComplex<T>) {
    sum.re = hn::MulAdd(x.im, y.im, sum.re);
    sum.im = hn::NegMulAdd(x.im, y.re, hn::NegMulAdd(x.re, y.im, sum.im));
  }
  return sum;
}

template <class T>
HWY_INLINE InterleavedValue<T> operator+(InterleavedValue<T> x, InterleavedValue<T> y) {
  return {hn::Add(x.re, y.re), hn::Add(x.im, y.im)};
}

template <class T>
HWY_INLINE InterleavedValue<T> operator*(InterleavedValue<T> x, InterleavedValue<T> y) {
  if constexpr (kIsComplex<T>) {
    return {hn::NegMulAdd(x.im, y.im, hn::Mul(x.re, y.re)), hn::MulAdd(x.im, y.re, hn::Mul(x.re, y.im))};
  } else {
    return {hn::Mul(x.re, y.re), x.im};
  }
}

// As in scalar.h.
template <class T>
HWY_INLINE Vector<T> Magnitude(InterleavedValue<T> x) {
  if constexpr (kIsComplex<T>) {
    return hn::Add(hn::Abs(x.re), hn::Abs(x.im));
  } else {
    return hn::Abs(x.re);
  }
}

template <class T>
HWY_INLINE Vector<T> SquaredModulus(InterleavedValue<T> x) {
  return kIsComplex<T> ? hn::MulAdd(x.re, x.re, hn::Mul(x.im, x.im)) : hn::Mul(x.re, x.re);
}

template <class T>
HWY_INLINE VectorMask<T> IsInvertible(InterleavedValue<T> x) {
  const Vector<T> magnitude = Magnitude(x);
  return hn::And(hn::Ge(magnitude, hn::Set(VectorTag<T>(), kSmallestInvertible<T>)),
                 hn::Le(magnitude, hn::Set(VectorTag<T>(), kLargestInvertible<T>)));
}

// Accurate where x is invertible. The complex one is Smith's, which squares neither part.
template <class T>
HWY_INLINE InterleavedValue<T> Reciprocal(InterleavedValue<T> x) {
  const Vector<T> one = hn::Set(VectorTag<T>(), 1);
  if constexpr (kIsComplex<T>) {
    const VectorMask<T> mostly_real = hn::Ge(hn::Abs(x.re), hn::Abs(x.im));
    const Vector<T> larger = hn::IfThenElse(mostly_real, x.re, x.im);
    const Vector<T> smaller = hn::IfThenElse(mostly_real, x.im, x.re);
    const Vector<T> ratio = hn::Div(smaller, larger);
    const Vector<T> major = hn::Div(one, hn::MulAdd(smaller, ratio, larger));
    const Vector<T> minor = hn::Mul(ratio, major);
    return {hn::IfThenElse(mostly_real, major, minor), hn::Neg(hn::IfThenElse(mostly_real, minor, major))};
  } else {
    return {hn::Div(one, x.re), x.im};
  }
}

// Accurate where y is invertible.
template <class T>
HWY_INLINE InterleavedValue<T> operator/(InterleavedValue<T> x, InterleavedValue<T> y) {
  if constexpr (kIsComplex<T>) {
    return x * Reciprocal(y);
  } else {
    return {hn::Div(x.re, y.re), x.im};
  }
}

}  // namespace linalg::cpu
