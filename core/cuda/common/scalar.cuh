// Arithmetic on the device, written once for real and complex elements.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/tensor/dtype.h"

namespace linalg::cuda {

template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;
};

template <class T>
struct ScalarTraits {
  using Device = T;
  using Real = T;
};
template <class R>
struct ScalarTraits<std::complex<R>> {
  using Device = Complex<R>;
};
template <class R>
struct ScalarTraits<Complex<R>> {
  using Real = R;
};

template <class T>
using RealOf = typename ScalarTraits<T>::Real;
template <class T>
inline constexpr bool kIsComplex = !std::is_same_v<T, RealOf<T>>;

template <class T>
using DoubleOf = std::conditional_t<kIsComplex<T>, Complex<double>, double>;

// Calls f<T>() with the device's type for `dtype`, which is one of `kDTypes`.
template <const auto& kDTypes = kFullPrecisionDTypes, class F>
cudaError_t WithDeviceScalar(DType dtype, F f) {
  return WithScalar(dtype, [&]<class T>() {
    if constexpr (std::count(kDTypes.begin(), kDTypes.end(), DTypeOf<T>()) == 0) {
      return cudaErrorInvalidValue;
    } else {
      return f.template operator()<typename ScalarTraits<T>::Device>();
    }
  });
}

template <class T>
__host__ __device__ T MakeScalar(double re, [[maybe_unused]] double im = 0) {
  if constexpr (kIsComplex<T>) {
    return {static_cast<RealOf<T>>(re), static_cast<RealOf<T>>(im)};
  } else {
    return static_cast<T>(re);
  }
}

template <class T>
__device__ T MakeReal(RealOf<T> value) {
  if constexpr (kIsComplex<T>) {
    return {value, 0};
  } else {
    return value;
  }
}

// f of each part of `value`. `To` is complex if `From` is.
template <class To, class From, class F>
__device__ To MapParts(From value, F f) {
  if constexpr (kIsComplex<From>) {
    return {f(value.re), f(value.im)};
  } else {
    return MakeReal<To>(f(value));
  }
}

template <class To, class From>
__device__ To Converted(From value) {
  return MapParts<To>(value, [](RealOf<From> part) { return static_cast<RealOf<To>>(part); });
}

template <class T>
__device__ T NotANumber() {
  return MakeScalar<T>(NAN, NAN);
}

template <class R>
__device__ Complex<R> operator+(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}

template <class R>
__device__ Complex<R> operator-(Complex<R> a) {
  return {-a.re, -a.im};
}

template <class R>
__device__ Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class R>
__host__ __device__ bool operator==(Complex<R> a, Complex<R> b) {
  return a.re == b.re && a.im == b.im;
}

template <class T>
__host__ __device__ bool IsZero(T value) {
  return value == T{};
}

template <class T>
__device__ bool IsFinite(T value) {
  if constexpr (kIsComplex<T>) {
    return isfinite(value.re) && isfinite(value.im);
  } else {
    return isfinite(value);
  }
}

template <class T>
__device__ T ConjugateIf([[maybe_unused]] bool conjugate, T value) {
  if constexpr (kIsComplex<T>) {
    if (conjugate) value.im = -value.im;
  }
  return value;
}

template <class T>
__device__ void Exchange(T& a, T& b) {
  const T held = a;
  a = b;
  b = held;
}

// c - a b.
template <class T>
__device__ T SubtractProduct(T c, T a, T b) {
  if constexpr (kIsComplex<T>) {
    return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
  } else {
    return fma(-a, b, c);
  }
}

// c + a b.
template <class T>
__device__ T AddProduct(T c, T a, T b) {
  if constexpr (kIsComplex<T>) {
    return SubtractProduct(c, T{-a.re, -a.im}, b);
  } else {
    return fma(a, b, c);
  }
}

// Leaves `value` alone for a factor of 1: a complex product would turn its Inf into NaN.
template <class T>
__device__ T Scaled(T factor, T value) {
  return factor == MakeScalar<T>(1) ? value : factor * value;
}

template <class T>
__device__ RealOf<T> RealPartOf(T value) {
  if constexpr (kIsComplex<T>) {
    return value.re;
  } else {
    return value;
  }
}

template <class T>
__device__ RealOf<T> Modulus(T value) {
  if constexpr (kIsComplex<T>) {
    return hypot(value.re, value.im);
  } else {
    return fabs(value);
  }
}

template <class T>
__device__ RealOf<T> SquaredModulus(T value) {
  if constexpr (kIsComplex<T>) {
    return fma(value.re, value.re, value.im * value.im);
  } else {
    return value * value;
  }
}

template <class T>
__device__ T TimesReal(T value, RealOf<T> factor) {
  return MapParts<T>(value, [=](RealOf<T> part) { return part * factor; });
}

// The size by which LAPACK chooses pivots.
template <class T>
__device__ RealOf<T> Magnitude(T value) {
  if constexpr (kIsComplex<T>) {
    return fabs(value.re) + fabs(value.im);
  } else {
    return fabs(value);
  }
}

// A product that the compiler may not fuse with an addition.
__device__ inline float RoundedProduct(float a, float b) { return __fmul_rn(a, b); }
__device__ inline double RoundedProduct(double a, double b) { return __dmul_rn(a, b); }

// Scales `value` to about 1, and returns the power of two that it was divided by.
template <class R>
__device__ int Normalize(Complex<R>& value) {
  const R larger = fmax(fabs(value.re), fabs(value.im));
  const int exponent = larger > 0 && isfinite(larger) ? ilogb(larger) : 0;
  value = {scalbn(value.re, -exponent), scalbn(value.im, -exponent)};
  return exponent;
}

// a / b, which overflows or underflows only where the quotient does, and is exactly 1 for a = b.
template <class T>
__device__ T Divide(T a, T b) {
  if constexpr (kIsComplex<T>) {
    const int exponent = Normalize(a) - Normalize(b);
    const auto norm = fma(b.re, b.re, RoundedProduct(b.im, b.im));
    const auto re = fma(a.re, b.re, RoundedProduct(a.im, b.im));
    const auto im = RoundedProduct(a.im, b.re) - RoundedProduct(a.re, b.im);
    return {scalbn(re / norm, exponent), scalbn(im / norm, exponent)};
  } else {
    return a / b;
  }
}

// The leading 32 bits of the absolute value, or of the larger part's. They order as the values do, with NaN on top.
__device__ inline uint32_t SizeBits(float value) { return __float_as_uint(value) & 0x7fffffffU; }
__device__ inline uint32_t SizeBits(double value) { return __double2hiint(value) & 0x7fffffffU; }
template <class R>
__device__ uint32_t SizeBits(Complex<R> value) {
  return max(SizeBits(value.re), SizeBits(value.im));
}

// Whether a pivot with these SizeBits is far enough from zero and from overflow to be inverted in the plain way, which
// for a complex one means squaring it.
template <class T>
__device__ bool IsInSafeRange(uint32_t size_bits) {
  using Limits = std::numeric_limits<RealOf<T>>;
  constexpr uint32_t kBias = Limits::max_exponent - 1;
  constexpr uint32_t kShift = (Limits::digits - 1) % 32;
  constexpr uint32_t kReach = (kBias - Limits::digits) / (kIsComplex<T> ? 2 : 1);
  return size_bits - ((kBias - kReach) << kShift) < (2 * kReach << kShift);
}

}  // namespace linalg::cuda
