// What the shared headers need of the standard library, Thrust and dtype.h, which NVRTC does not have. The real ones
// would take longer to compile than most kernels do.
#pragma once

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;

namespace std {

using ::abs, ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::ceil, ::copysign, ::cos, ::cosh, ::exp;
using ::expm1, ::fabs, ::floor, ::fma, ::fmod, ::hypot, ::isfinite, ::log, ::log10, ::log1p, ::log2, ::nextafter;
using ::pow, ::rint, ::sin, ::sinh, ::sqrt, ::tan, ::tanh, ::trunc;

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;

template <bool kFirst, class A, class B>
struct conditional {
  using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool kFirst, class A, class B>
using conditional_t = typename conditional<kFirst, A, B>::type;

template <class T>
inline constexpr bool is_integral_v = !__is_class(T) && !is_same_v<T, float> && !is_same_v<T, double>;
template <class T>
inline constexpr bool is_signed_v = [] {
  if constexpr (__is_class(T)) {
    return false;
  } else {
    return T(-1) < T(1);
  }
}();

template <class T>
struct numeric_limits {
  static constexpr bool has_infinity = !is_integral_v<T>;
  static constexpr int digits = sizeof(T) == 8 ? 53 : 24;  // Of a floating type.

  static constexpr T infinity() { return has_infinity ? T(__builtin_bit_cast(double, uint64_t{0x7ff} << 52)) : T(); }
  static constexpr T epsilon() { return T(sizeof(T) == 8 ? 0x1p-52 : 0x1p-23); }
  // Of an integer type.
  static constexpr T max() { return T(~uint64_t{0} >> (64 - 8 * sizeof(T) + is_signed_v<T>)); }
  static constexpr T min() { return is_signed_v<T> ? T(-max() - 1) : T(); }
};

namespace numbers {

// Only complex functions that are never fused name these.
template <class T>
extern const T pi_v;
template <class T>
extern const T log2e_v;
template <class T>
extern const T log10e_v;

}  // namespace numbers
}  // namespace std

namespace thrust {

template <class R>
struct alignas(2 * sizeof(R)) complex {
  using value_type = R;

  complex() = default;
  constexpr complex(R real, R imag = 0) : re(real), im(imag) {}

  R real() const { return re; }
  R imag() const { return im; }
  friend complex operator+(complex x, complex y) { return {x.re + y.re, x.im + y.im}; }
  friend complex operator-(complex x, complex y) { return {x.re - y.re, x.im - y.im}; }
  friend complex operator-(complex x) { return {-x.re, -x.im}; }

  R re;
  R im;
};

}  // namespace thrust

namespace linalg {

template <int kFractionBits>
struct BasicHalf;

template <class T>
using Loaded = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

}  // namespace linalg
