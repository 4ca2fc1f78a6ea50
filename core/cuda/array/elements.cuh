// Between how an element is stored and the type that it is computed in. T is a dtype's C++ type on the host.
#pragma once

#include "core/algorithms/array/scalar_math.h"
#include "core/cuda/common/half.cuh"
#include "core/tensor/dtype_sets.h"

namespace linalg::cuda {

template <class T>
using Stored = Loaded<typename ScalarTraits<T>::Device>;

// Variables, since device code cannot call the functions.
template <class T>
inline constexpr DType kDTypeOf = DTypeOf<T>();
template <class T>
inline constexpr bool kIsHalf = IsHalf(kDTypeOf<T>);

template <class T>
__device__ arrays::Computed<T> FromStored(Stored<T> x) {
  if constexpr (arrays::kIsComplex<T>) {
    return {x.re, x.im};
  } else if constexpr (kIsHalf<T>) {
    return Widen(x);
  } else {
    return static_cast<T>(x);
  }
}

template <class T>
__device__ Stored<T> ToStored(arrays::Computed<T> x) {
  if constexpr (arrays::kIsComplex<T>) {
    return {x.real(), x.imag()};
  } else if constexpr (kIsHalf<T>) {
    return Rounded<T>(x);
  } else {
    return x;
  }
}

// Rounded to odd, after which rounding to a narrower type gives what rounding the integer itself would.
__device__ inline double ToDoubleForNarrowing(int64_t value) {
  const double truncated = __ll2double_rz(value);
  return __longlong_as_double(__double_as_longlong(truncated) | (__double2ll_rz(truncated) != value));
}

__device__ inline double ToDoubleForNarrowing(uint64_t value) {
  const double truncated = __ull2double_rz(value);
  return __longlong_as_double(__double_as_longlong(truncated) | (__double2ull_rz(truncated) != value));
}

// As cast does, from a computed type. It rounds once.
template <class To, class From>
__device__ Stored<To> CastTo(From x) {
  if constexpr (!kIsHalf<To>) {
    return ToStored<To>(arrays::Converted<arrays::Computed<To>>(x));
  } else if constexpr (std::is_same_v<From, float> || sizeof(From) <= 2) {
    return Rounded<To>(static_cast<float>(x));
  } else if constexpr (std::is_integral_v<From> && sizeof(From) == 8) {
    return CastTo<To>(ToDoubleForNarrowing(x));
  } else {
    const auto exact = static_cast<double>(x);
    To rounded;
    rounded.bits = std::is_same_v<To, Float16> ? __half_as_ushort(__double2half(exact))
                                               : __bfloat16_as_ushort(__double2bfloat16(exact));
    return rounded;
  }
}

// Calls f<T>() if `dtype` is one of `kDTypes`, and otherwise returns `otherwise`.
template <const auto& kDTypes, class F, class Result = cudaError_t>
Result WithScalarOf(DType dtype, F f, Result otherwise = cudaErrorInvalidValue) {
  return WithScalar(dtype, [&]<class T>() -> Result {
    if constexpr (Contains(kDTypes, kDTypeOf<T>)) {
      return f.template operator()<T>();
    } else {
      return otherwise;
    }
  });
}

}  // namespace linalg::cuda
