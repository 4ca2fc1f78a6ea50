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

// A real type in which no product of two parts of a T overflows or underflows.
template <class T>
using Roomy = std::conditional_t<std::is_same_v<Real<T>, float>, double, long double>;
static_assert(std::numeric_limits<long double>::max_exponent >= 4 * std::numeric_limits<double>::max_exponent);

template <class T>
T Quotient(T x, T y) {
  if constexpr (kIsComplex<T>) {
    const Roomy<T> re = y.real();
    const Roomy<T> im = y.imag();
    const Roomy<T> norm = re * re + im * im;
    return T((x.real() * re + x.imag() * im) / norm, (x.imag() * re - x.real() * im) / norm);
  } else {
    return x / y;
  }
}

template <class T>
T TimesRoomy(T x, Roomy<T> factor) {
  if constexpr (kIsComplex<T>) {
    return T(x.real() * factor, x.imag() * factor);
  } else {
    return static_cast<T>(x * factor);
  }
}

template <class T>
Roomy<T> SquaredModulus(T x) {
  const Roomy<T> re = std::real(x);
  const Roomy<T> im = std::imag(x);
  return re * re + im * im;
}

template <class T>
Roomy<T> Modulus(T x) {
  if constexpr (kIsComplex<T>) {
    return std::sqrt(SquaredModulus(x));
  } else {
    return std::abs(x);
  }
}

// x / |x|, and 1 for 0.
template <class T>
T Phase(T x) {
  if constexpr (kIsComplex<T>) {
    return x == T(0) ? T(1) : TimesRoomy(x, 1 / Modulus(x));
  } else {
    return x < 0 ? -1 : 1;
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

// Instantiates a class template, given as `struct Name` or `class Name`, for the four full-precision types.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is not an expression.
#define LINALG_INSTANTIATE(name)      \
  template name<float>;               \
  template name<double>;              \
  template name<std::complex<float>>; \
  template name<std::complex<double>>
// NOLINTEND(bugprone-macro-parentheses)
