// Arithmetic on one element, real or complex.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/tensor/dtype.h"

namespace linalg::cpu {

template <class T>
inline constexpr bool kIsComplex = IsComplex(DTypeOf<T>());

template <class T>
using Real = decltype(std::real(T()));

// The real numbers in one T.
template <class T>
inline constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;

// The type that T is computed in.
template <class T>
using Wide = std::conditional_t<IsHalf(DTypeOf<T>()), float, T>;

// Real operations in one multiplication and addition.
template <class T>
inline constexpr double kTermFlops = kIsComplex<T> ? 8 : 2;

template <class T>
T ConjugateIf(bool conjugate, T x) {
  if constexpr (kIsComplex<T>) {
    return {x.real(), conjugate ? -x.imag() : x.imag()};
  } else {
    return x;
  }
}

// The complex operator* calls the runtime to recover infinities, which BLAS does not do and which stops vectorization.
template <class T>
T Times(T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
  } else {
    return x * y;
  }
}

// A coefficient of 0 drops even a NaN, and one of 1 leaves even a complex infinity as it is.
template <class T>
T Scaled(T coefficient, T x) {
  if (coefficient == T(0)) return T(0);
  return coefficient == T(1) ? x : Times(coefficient, x);
}

// Complex parts are widened to a type in which no product of two of them overflows or underflows.
template <class T>
T Quotient(T x, T y) {
  if constexpr (kIsComplex<T>) {
    using Roomy = std::conditional_t<std::is_same_v<Real<T>, float>, double, long double>;
    static_assert(std::numeric_limits<Roomy>::max_exponent >= 4 * std::numeric_limits<Real<T>>::max_exponent);
    const Roomy re = y.real();
    const Roomy im = y.imag();
    const Roomy norm = re * re + im * im;
    return T((x.real() * re + x.imag() * im) / norm, (x.imag() * re - x.real() * im) / norm);
  } else {
    return x / y;
  }
}

// LAPACK's measure of a pivot.
template <class T>
Real<T> Magnitude(T x) {
  if constexpr (kIsComplex<T>) {
    return std::abs(x.real()) + std::abs(x.imag());
  } else {
    return std::abs(x);
  }
}

// Between these magnitudes, a pivot's reciprocal keeps its precision.
template <class T>
inline constexpr Real<T> kSmallestInvertible = std::numeric_limits<Real<T>>::min();
template <class T>
inline constexpr Real<T> kLargestInvertible = 1 / kSmallestInvertible<T>;

template <class T>
bool IsFinite(T x) {
  return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
}

template <class T>
T NotANumber() {
  constexpr Real<T> kNan = std::numeric_limits<Real<T>>::quiet_NaN();
  if constexpr (kIsComplex<T>) {
    return {kNan, kNan};
  } else {
    return kNan;
  }
}

}  // namespace linalg::cpu
