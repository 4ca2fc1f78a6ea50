// The arithmetic that the reports on small and on large systems share.
#pragma once

#include "core/cuda/common/reciprocal.cuh"
#include "core/ops/solvers/report.h"

namespace linalg::cuda {

template <class T>
__device__ __noinline__ RealOf<T> ModulusRarely(T value) {
  return Modulus(value);
}

// `weight` times the modulus, to about six digits. A small weight keeps even the largest from overflowing.
template <class T>
__device__ RealOf<T> WeightedModulus(T value, RealOf<T> weight) {
  if constexpr (kIsComplex<T>) {
    const RealOf<T> square = SquaredModulus(value);
    if (IsInSafeRange<RealOf<T>>(SizeBits(square))) return square * RoughReciprocalRoot(square) * weight;
    return IsZero(value) ? 0 : ModulusRarely(TimesReal(value, weight));
  } else {
    return fabs(value) * weight;
  }
}

// value / |value|, and 1 for 0.
template <class T>
__device__ T PhaseOf(T value) {
  return IsZero(value) ? MakeReal<T>(1) : Divide(value, MakeReal<T>(Modulus(value)));
}

// Of one column, from norms that have this weight. The residual's has none, which could round it to 0.
__device__ inline double BackwardError(double residual, double a, double x, double b, double weight) {
  if (!isfinite(x)) return NAN;
  if (residual == 0) return 0;
  const double denominator = a * (x / weight) + b;
  return weight * (isfinite(denominator) ? residual / denominator : residual / a / (x / weight + b / a));
}

// Unlike fmax, it keeps NaN.
template <class R>
__device__ R Worse(R a, R b) {
  return a > b || isnan(a) ? a : b;
}

// `condition` may be infinite or NaN, which both mean that it is beyond measure.
__device__ inline double Rcond(int32_t info, int64_t order, double condition) {
  if (info < 0) return NAN;
  return IsComputed(info, order) && condition > 0 ? fmin(1 / condition, 1.0) : 0;
}

}  // namespace linalg::cuda
