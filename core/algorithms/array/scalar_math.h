// Arithmetic on one element of any type but the halves, for both back ends, with the array API standard's special
// values. It selects rather than branches where it can, so that the CPU's compiler makes vector loops of it.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "core/tensor/dtype.h"
#include "core/tensor/host_device.h"

#ifdef __CUDACC__
#include <thrust/complex.h>
#endif

// Conditions are joined by & and | on purpose, since && and || branch.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"
#endif

namespace linalg::arrays {

using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::ceil, std::copysign;
using std::cos, std::cosh, std::exp, std::expm1, std::fabs, std::floor, std::fmod, std::hypot, std::log, std::log10;
using std::fma, std::trunc;
using std::log1p, std::log2, std::nextafter, std::pow, std::rint, std::sin, std::sinh, std::sqrt, std::tan, std::tanh;

#ifdef __CUDACC__
template <class R>
using Complex = thrust::complex<R>;
#else
template <class R>
using Complex = std::complex<R>;
#endif

template <class T>
struct Traits {
  using Computed = T;
  using Real = T;
};
template <int kFractionBits>
struct Traits<BasicHalf<kFractionBits>> {
  using Computed = float;
  using Real = BasicHalf<kFractionBits>;
};
template <class T>
requires requires { typename T::value_type; }
struct Traits<T> {
  using Computed = Complex<typename T::value_type>;
  using Real = typename T::value_type;
};

// The type that the elements of a dtype's C++ type T are computed in.
template <class T>
using Computed = typename Traits<T>::Computed;
template <class T>
using RealOf = typename Traits<T>::Real;
template <class T>
inline constexpr bool kIsComplex = !std::is_same_v<T, RealOf<T>>;

template <class T>
inline constexpr T kLargest = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                                                   : std::numeric_limits<T>::max();
template <class T>
inline constexpr T kLeast = std::numeric_limits<T>::has_infinity ? -std::numeric_limits<T>::infinity()
                                                                 : std::numeric_limits<T>::min();

template <class T>
inline constexpr T kExactlyWhole = 1 / std::numeric_limits<T>::epsilon();

// An integer as one whose arithmetic wraps round, where that of int would be undefined.
template <class T>
LINALG_KERNEL_CODE auto Wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>(x);
  } else {
    return x;
  }
}

template <class T>
LINALG_KERNEL_CODE bool IsNegative([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>) {
    return x < 0;
  } else {
    return false;
  }
}

template <class T>
LINALG_KERNEL_CODE bool HasNan([[maybe_unused]] T x) {
  if constexpr (kIsComplex<T>) {
    return HasNan(x.real()) | HasNan(x.imag());
  } else if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return x != x;  // NOLINT(misc-redundant-expression)
  }
}

template <class T>
LINALG_KERNEL_CODE bool HasInfinity(T x) {
  if constexpr (kIsComplex<T>) {
    return HasInfinity(x.real()) | HasInfinity(x.imag());
  } else {
    return fabs(x) == kLargest<T>;
  }
}

template <class T>
LINALG_KERNEL_CODE bool AreEqual(T x, T y) {
  if constexpr (kIsComplex<T>) {
    return (x.real() == y.real()) & (x.imag() == y.imag());
  } else {
    return x == y;
  }
}

template <class T>
LINALG_KERNEL_CODE T Larger(T x, T y) {
  return (x > y) | HasNan(x) ? x : y;
}

template <class T>
LINALG_KERNEL_CODE T Smaller(T x, T y) {
  return (x < y) | HasNan(x) ? x : y;
}

// Not Smaller(Larger()), of which GCC makes branches.
template <class T>
LINALG_KERNEL_CODE T Clipped(T x, T least, T most) {
  const T raised = x < least ? least : x;
  const T lowered = raised > most ? most : raised;
  return HasNan(least) | HasNan(most) ? static_cast<T>(least + most) : lowered;
}

// As cast does, apart from the halves.
template <class To, class From>
LINALG_KERNEL_CODE To Converted(From x) {
  if constexpr (std::is_same_v<To, bool>) {
    return !AreEqual(x, From(0));
  } else if constexpr (kIsComplex<To> && kIsComplex<From>) {
    return To(static_cast<RealOf<To>>(x.real()), static_cast<RealOf<To>>(x.imag()));
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    // The upper bound may round up to a power of two, which is out of range itself.
    const bool is_large = x >= static_cast<From>(kLargest<To>);
    const From safe = is_large | HasNan(x) ? 0 : Larger(x, static_cast<From>(kLeast<To>));
    return is_large ? kLargest<To> : static_cast<To>(safe);
  } else {
    return To(static_cast<RealOf<To>>(x));
  }
}

// CUDA's hypot() may round the largest number up to infinity, however small the other is.
template <class T>
LINALG_KERNEL_CODE T Hypotenuse(T x, T y) {
  constexpr T kNegligible = T(1) / (int64_t{4} << std::numeric_limits<T>::digits / 2);
  const T length = hypot(x, y);
  return fabs(y) < kNegligible * fabs(x) ? fabs(x) : fabs(x) < kNegligible * fabs(y) ? fabs(y) : length;
}

template <class T>
LINALG_KERNEL_CODE RealOf<T> Modulus(T x) {
  if constexpr (kIsComplex<T>) {
    return Hypotenuse(x.real(), x.imag());
  } else if constexpr (std::is_integral_v<T>) {
    return IsNegative(x) ? static_cast<T>(-Wrapping(x)) : x;
  } else {
    return fabs(x);
  }
}

template <class T>
LINALG_KERNEL_CODE T Direction(T x) {
  if constexpr (kIsComplex<T>) {
    const RealOf<T> modulus = Modulus(x);
    return T(modulus == 0 ? 0 : x.real() / modulus, modulus == 0 ? 0 : x.imag() / modulus);
  } else {
    return HasNan(x) ? x : static_cast<T>(T(x > 0) - T(IsNegative(x)));
  }
}

template <class T>
LINALG_KERNEL_CODE T Nearest(T x) {
  if constexpr (kIsComplex<T>) {
    return T(rint(x.real()), rint(x.imag()));
  } else {
    return rint(x);
  }
}

template <class T>
LINALG_KERNEL_CODE T Inverted(T x) {
  return std::is_same_v<T, bool> ? T(!x) : static_cast<T>(~Wrapping(x));
}

// A count that is negative, or the width or more, shifts every bit out.
template <class T>
LINALG_KERNEL_CODE T ShiftedLeft(T x, T count) {
  return Wrapping(count) < 8 * sizeof(T) ? static_cast<T>(Wrapping(x) << count) : T(0);
}

template <class T>
LINALG_KERNEL_CODE T ShiftedRight(T x, T count) {
  return static_cast<T>(Wrapping(count) < 8 * sizeof(T) ? x >> count : -T(IsNegative(x)));
}

// The standard library's complex product calls its runtime to recover infinities.
template <class T>
LINALG_KERNEL_CODE T Times(T x, T y) {
  if constexpr (kIsComplex<T>) {
    return T(x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real());
  } else if constexpr (std::is_same_v<T, bool>) {
    return x & y;
  } else {
    return static_cast<T>(Wrapping(x) * Wrapping(y));
  }
}

// By Smith's method, which squares nothing.
template <class T>
LINALG_KERNEL_CODE T Quotient(T x, T y) {
  if constexpr (kIsComplex<T>) {
    using R = RealOf<T>;
    const bool turned = fabs(y.real()) < fabs(y.imag());  // Then both are multiplied by -i.
    const R a = turned ? x.imag() : x.real();
    const R b = turned ? -x.real() : x.imag();
    const R c = turned ? y.imag() : y.real();
    const R d = turned ? -y.real() : y.imag();
    const R ratio = d / (c == 0 ? 1 : c);
    const R divisor = c + d * ratio;
    return T((a + b * ratio) / divisor, (b - a * ratio) / divisor);
  } else {
    return x / y;
  }
}

// As fmod. Where the quotient is a whole number of T's, one fused step is exact, and several times as fast.
template <class T>
LINALG_KERNEL_CODE T TruncatedRemainder(T x, T y) {
  const T quotient = trunc(x / y);
  if (!(fabs(quotient) < kExactlyWhole<T> && fabs(y) < kLargest<T>)) return fmod(x, y);
  const T rest = fma(-quotient, y, x);
  // The quotient may have been rounded up to the next whole number.
  return rest + ((rest != 0) & ((rest < 0) != (x < 0)) ? copysign(y, x) : T(0));
}

// An integer divided by 0 gives 0, as in NumPy.
template <class T>
LINALG_KERNEL_CODE T FlooredQuotient(T x, T y) {
  if constexpr (!std::is_integral_v<T>) {
    if (y == 0 || HasInfinity(x) || HasInfinity(y)) return floor(x / y);
    // Not floor(x / y), whose rounding can disagree with the remainder.
    const T rest = TruncatedRemainder(x, y);
    const T quotient = rint((x - rest) / y) - T(rest != 0 && (rest < 0) != (y < 0));
    return quotient == 0 ? copysign(T(0), x / y) : quotient;
  } else if constexpr (sizeof(T) < 8) {
    // Exact, and unlike the division of integers it has vector instructions.
    using Exact = std::conditional_t<sizeof(T) == 4, double, float>;
    using Whole = std::conditional_t<sizeof(T) == 4, int64_t, int32_t>;
    const Exact quotient = floor(static_cast<Exact>(x) / static_cast<Exact>(y == 0 ? T(1) : y));
    return y == 0 ? T(0) : static_cast<T>(static_cast<Whole>(quotient));
  } else {
    if (y == 0) return 0;
    if (std::is_signed_v<T> && y == T(-1)) return static_cast<T>(-Wrapping(x));
    return x / y - T(x % y != 0 && IsNegative(x) != IsNegative(y));
  }
}

template <class T>
LINALG_KERNEL_CODE T FlooredRemainder(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return y == 0 ? T(0) : static_cast<T>(Wrapping(x) - Wrapping(FlooredQuotient(x, y)) * Wrapping(y));
  } else {
    const T rest = TruncatedRemainder(x, y);
    return copysign(rest + ((rest != 0) & ((rest < 0) != (y < 0)) ? y : T(0)), y);
  }
}

template <class T, class Count>
LINALG_KERNEL_CODE T RepeatedProduct(T x, Count count) {
  if (count == 0) return T(1);
  for (; count % 2 == 0; count /= 2) x = Times(x, x);
  T product = x;
  while ((count /= 2) != 0) {
    x = Times(x, x);
    if (count % 2 != 0) product = Times(product, x);
  }
  return product;
}

template <class T>
LINALG_KERNEL_CODE T NaturalLog(T x) {
  if constexpr (kIsComplex<T>) {
    // Libraries differ here, and in the special values below.
    if (HasNan(x) && HasInfinity(x)) return T(Modulus(x), x.real() + x.imag());
  }
  return log(x);
}

template <class T>
LINALG_KERNEL_CODE T InverseHyperbolicCosine(T x) {
  if constexpr (kIsComplex<T>) {
    if (x.real() == 0 && HasNan(x)) return T(x.imag(), std::numbers::pi_v<RealOf<T>> / 2);
  }
  return acosh(x);
}

// A negative power of an integer is truncated.
template <class T>
LINALG_KERNEL_CODE T Power(T x, T y) {
  if constexpr (kIsComplex<T>) {
    if (y.imag() == 0 && fabs(y.real()) < 100 && y.real() == rint(y.real())) {
      const T power = RepeatedProduct(x, static_cast<uint32_t>(fabs(y.real())));
      return y.real() < 0 ? Quotient(T(1), power) : power;
    }
    return AreEqual(x, T(0)) && y.real() > 0 ? T(0) : exp(Times(y, log(x)));
  } else if constexpr (std::is_integral_v<T>) {
    return IsNegative(y) && Modulus(x) != 1 ? T(0) : RepeatedProduct(x, Wrapping(y));
  } else {
    return pow(x, y);
  }
}

template <class T>
LINALG_KERNEL_CODE T LogOfSumOfExps(T x, T y) {
  const T distance = x == y ? T(0) : fabs(x - y);  // Equal infinities have no difference.
  return Larger(x, y) + log1p(exp(-distance));
}

template <class T>
LINALG_KERNEL_CODE T ExpMinusOne(T x) {
  if constexpr (kIsComplex<T>) {
    if (!(fabs(x.real()) < 1 && fabs(x.imag()) < kLargest<RealOf<T>>)) return exp(x) - RealOf<T>(1);
    const RealOf<T> half_sine = sin(x.imag() / 2);
    return T(expm1(x.real()) * cos(x.imag()) - 2 * half_sine * half_sine + 0, exp(x.real()) * sin(x.imag()));
  } else {
    return expm1(x);
  }
}

template <class T>
LINALG_KERNEL_CODE T LogOfOnePlus(T x) {
  if constexpr (kIsComplex<T>) {
    if (!(fabs(x.real()) + fabs(x.imag()) < 0.5F)) return NaturalLog(T(1 + x.real(), x.imag()));
    return T(log1p(x.real() * (2 + x.real()) + x.imag() * x.imag()) / 2, atan2(x.imag(), 1 + x.real()));
  } else {
    return log1p(x);
  }
}

template <class T>
LINALG_KERNEL_CODE T ScaledLog(T x, RealOf<T> factor) {
  const T natural = NaturalLog(x);
  return T(natural.real() * factor, natural.imag() * factor);
}

template <class T>
LINALG_KERNEL_CODE T BinaryLog(T x) {
  if constexpr (kIsComplex<T>) {
    return ScaledLog(x, std::numbers::log2e_v<RealOf<T>>);
  } else {
    return log2(x);
  }
}

template <class T>
LINALG_KERNEL_CODE T DecimalLog(T x) {
  if constexpr (kIsComplex<T>) {
    return ScaledLog(x, std::numbers::log10e_v<RealOf<T>>);
  } else {
    return log10(x);
  }
}

template <class T>
LINALG_KERNEL_CODE T HyperbolicTangent(T x) {
  if constexpr (kIsComplex<T>) {
    if (x.real() == 0 && (HasNan(x) || HasInfinity(x))) return T(x.real(), x.imag() * 0);
    if (HasInfinity(x.real()) && fabs(x.imag()) < kLargest<RealOf<T>>) return T(Direction(x.real()), x.imag() * 0);
  }
  return tanh(x);
}

template <class T>
LINALG_KERNEL_CODE T Tangent(T x) {
  if constexpr (kIsComplex<T>) {
    const T turned = HyperbolicTangent(T(-x.imag(), x.real()));
    return T(turned.imag(), -turned.real());
  } else {
    return tan(x);
  }
}

}  // namespace linalg::arrays
