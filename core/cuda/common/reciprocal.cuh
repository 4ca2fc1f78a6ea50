// Division by a pivot that IsInSafeRange(), without the branches that IEEE division needs for the others.
#pragma once

#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

// Each is good to a few units in the last place.
__device__ inline float RoughReciprocal(float value) {
  float estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
  return estimate;
}

__device__ inline double RoughReciprocal(double value) {
  double estimate;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(value));
  const double error = fma(-value, estimate, 1.0);
  return fma(estimate, fma(error, error, error), estimate);
}

template <class R>
__device__ Complex<R> RoughReciprocal(Complex<R> value) {
  const R scale = RoughReciprocal(value.re * value.re + value.im * value.im);
  return {value.re * scale, -value.im * scale};
}

// These are good to about 22 bits.
__device__ inline float RoughReciprocalRoot(float value) {
  float estimate;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
  return estimate;
}

__device__ inline double RoughReciprocalRoot(double value) {
  double estimate;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(value));
  return estimate;
}

// Newton's step rounds it as a division would, so that equal rows cancel exactly wherever they do in LAPACK.
template <class T>
__device__ T SafeRangeReciprocal(T value) {
  const T estimate = RoughReciprocal(value);
  return AddProduct(estimate, estimate, SubtractProduct(MakeScalar<T>(1), value, estimate));
}

// a / b from the reciprocal of b. A real quotient is corrected, so that one that can be exact is. That turns Inf into
// NaN.
template <class T>
__device__ T FiniteQuotient(T a, [[maybe_unused]] T b, T reciprocal) {
  const T quotient = a * reciprocal;
  if constexpr (kIsComplex<T>) {
    return quotient;
  } else {
    return fma(fma(-quotient, b, a), reciprocal, quotient);
  }
}

template <class T>
__device__ T Quotient(T a, T b, T reciprocal) {
  const T quotient = a * reciprocal;
  return IsFinite(quotient) ? FiniteQuotient(a, b, reciprocal) : quotient;
}

}  // namespace linalg::cuda
