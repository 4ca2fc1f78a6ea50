// The arithmetic of the algorithms that both back ends share.
//
// A real type R is float, double, or a back end's vector of them with one item in each lane, whose comparisons give
// masks. So code that may run in lanes chooses by Select() and loops while Any(). T is R or Complex<R>.
#pragma once

#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define LINALG_INLINE __device__ __forceinline__
#else
#define LINALG_INLINE inline __attribute__((always_inline))
#endif

namespace linalg::algorithms {

template <class R>
struct alignas(sizeof(R) > 8 ? alignof(R) : 2 * sizeof(R)) Complex {
  R re;
  R im;
};

template <class T>
struct NumberTraits {
  using Number = T;
  using Real = T;
};
template <class R>
struct NumberTraits<Complex<R>> {
  using Number = Complex<R>;
  using Real = R;
};
template <class R>
struct NumberTraits<std::complex<R>> : NumberTraits<Complex<R>> {};

// The type that stands here for a tensor's element.
template <class T>
using NumberOf = typename NumberTraits<T>::Number;
template <class T>
using RealOf = typename NumberTraits<T>::Real;
template <class T>
inline constexpr bool kIsComplex = !std::is_same_v<T, RealOf<T>>;

// float or double. Vectors specialize it.
template <class R>
struct LaneTraits {
  using Float = R;
};
template <class T>
using FloatOf = typename LaneTraits<RealOf<T>>::Float;

template <class T>
inline constexpr bool kIsSingle = std::is_same_v<FloatOf<T>, float>;
template <class T>
inline constexpr FloatOf<T> kEpsilon = std::numeric_limits<FloatOf<T>>::epsilon();
template <class T>
inline constexpr FloatOf<T> kSmallestNormal = std::numeric_limits<FloatOf<T>>::min();
template <class T>
inline constexpr FloatOf<T> kLargest = std::numeric_limits<FloatOf<T>>::max();

// What vectors overload.

LINALG_INLINE bool Any(bool mask) { return mask; }
template <std::floating_point R>
LINALG_INLINE R Select(bool mask, R yes, R no) {
  return mask ? yes : no;
}
template <std::floating_point R>
LINALG_INLINE R Abs(R x) {
  return std::abs(x);
}
// If one is NaN, these give either.
template <std::floating_point R>
LINALG_INLINE R Max(R x, R y) {
  return x > y ? x : y;
}
template <std::floating_point R>
LINALG_INLINE R Min(R x, R y) {
  return x < y ? x : y;
}
template <std::floating_point R>
LINALG_INLINE R Sqrt(R x) {
  return std::sqrt(x);
}
template <std::floating_point R>
LINALG_INLINE R CopySign(R magnitude, R sign) {
  return std::copysign(magnitude, sign);
}

// These two are good to about one unit in the last place, where the argument and the result are normal numbers. On a
// GPU they lack the branches that IEEE's operations need for the others.
template <std::floating_point R>
LINALG_INLINE R QuickReciprocal(R x) {
#ifdef __CUDA_ARCH__
  R estimate;
  if constexpr (kIsSingle<R>) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return fma(estimate, fma(-x, estimate, R{1}), estimate);
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const R error = fma(-x, estimate, R{1});
    return fma(estimate, fma(error, error, error), estimate);
  }
#else
  return 1 / x;
#endif
}

template <std::floating_point R>
LINALG_INLINE R QuickReciprocalRoot(R x) {
#ifdef __CUDA_ARCH__
  R estimate;
  if constexpr (kIsSingle<R>) {
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return fma(R{0.5} * estimate, fma(-x * estimate, estimate, R{1}), estimate);
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const R error = fma(-x * estimate, estimate, R{1});
    return fma(fma(error, R{0.375}, R{0.5}), estimate * error, estimate);
  }
#else
  return 1 / std::sqrt(x);
#endif
}

// The largest power of two that is not above |x|, and 0 for a subnormal x.
template <std::floating_point R>
LINALG_INLINE R PowerOfTwoBelow(R x) {
  std::conditional_t<kIsSingle<R>, uint32_t, uint64_t> bits = 0;
  std::memcpy(&bits, &x, sizeof(x));
  bits &= kIsSingle<R> ? 0x7f800000 : 0x7ff0000000000000;
  std::memcpy(&x, &bits, sizeof(x));
  return x;
}

// Complex numbers. Products make no attempt to recover infinities.

template <class R>
LINALG_INLINE Complex<R> operator+(Complex<R> x, Complex<R> y) {
  return {x.re + y.re, x.im + y.im};
}
template <class R>
LINALG_INLINE Complex<R> operator-(Complex<R> x, Complex<R> y) {
  return {x.re - y.re, x.im - y.im};
}
template <class R>
LINALG_INLINE Complex<R> operator-(Complex<R> x) {
  return {-x.re, -x.im};
}
template <class R>
LINALG_INLINE Complex<R> operator*(Complex<R> x, Complex<R> y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}
template <class R>
LINALG_INLINE Complex<R> operator*(Complex<R> x, std::type_identity_t<R> y) {
  return {x.re * y, x.im * y};
}
template <class R>
LINALG_INLINE Complex<R> operator/(Complex<R> x, std::type_identity_t<R> y) {
  return {x.re / y, x.im / y};
}
template <class Mask, class R>
LINALG_INLINE Complex<R> Select(Mask mask, Complex<R> yes, Complex<R> no) {
  return {Select(mask, yes.re, no.re), Select(mask, yes.im, no.im)};
}

// Real and complex alike.

// A real T drops `im`.
template <class T>
LINALG_INLINE T Make(RealOf<T> re, [[maybe_unused]] RealOf<T> im = 0) {
  if constexpr (kIsComplex<T>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class T>
LINALG_INLINE RealOf<T> Re(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
LINALG_INLINE RealOf<T> Im([[maybe_unused]] T x) {
  if constexpr (kIsComplex<T>) {
    return x.im;
  } else {
    return 0;
  }
}

template <class T>
LINALG_INLINE T Conj(T x) {
  return Make<T>(Re(x), -Im(x));
}

template <class T>
LINALG_INLINE T NotANumber() {
  return Make<T>(NAN, NAN);
}

// sum + x y, in an order that compilers fuse.
template <class T>
LINALG_INLINE T PlusProduct(T sum, T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {sum.re + x.re * y.re - x.im * y.im, sum.im + x.re * y.im + x.im * y.re};
  } else {
    return sum + x * y;
  }
}

// sum + |x|^2. The real part must come first: GCC 12 vectorizes a loop of the other order wrongly.
template <class T>
LINALG_INLINE RealOf<T> PlusSquare(RealOf<T> sum, T x) {
  sum = sum + Re(x) * Re(x);
  if constexpr (kIsComplex<T>) sum = sum + x.im * x.im;
  return sum;
}

template <class T>
LINALG_INLINE RealOf<T> SquaredModulus(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re * x.re + x.im * x.im;
  } else {
    return x * x;
  }
}

template <class T>
LINALG_INLINE RealOf<T> LargerPart(T x) {
  if constexpr (kIsComplex<T>) {
    return Max(Abs(x.re), Abs(x.im));
  } else {
    return Abs(x);
  }
}

template <class T>
LINALG_INLINE auto IsFinite(T x) {
  if constexpr (kIsComplex<T>) {
    return IsFinite(x.re) && IsFinite(x.im);
  } else {
    return Abs(x) <= T(kLargest<T>);
  }
}

template <class T>
LINALG_INLINE void Swap(T& x, T& y) {
  const T held = x;
  x = y;
  y = held;
}

}  // namespace linalg::algorithms
