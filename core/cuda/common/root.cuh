// The square root of a Cholesky pivot.
#pragma once

#include "core/cuda/common/reciprocal.cuh"

namespace linalg::cuda {

template <class R>
struct Root {
  __device__ static bool IsEasy(R pivot) { return pivot > 0 && IsInSafeRange<R>(SizeBits(pivot)); }

  // Without the branches that IEEE's square root needs for the other pivots, but rounded as it would be.
  __device__ static Root OfEasy(R pivot) {
    R reciprocal = RoughReciprocalRoot(pivot);
    if constexpr (sizeof(R) == 8) {
      const R error = fma(-pivot * reciprocal, reciprocal, R{1});
      reciprocal = fma(fma(error, R{0.375}, R{0.5}), reciprocal * error, reciprocal);
    }
    const R rough = pivot * reciprocal;
    const R root = fma(fma(-rough, rough, pivot), reciprocal / 2, rough);
    return {root, fma(reciprocal, fma(-root, reciprocal, R{1}), reciprocal)};
  }

  __device__ static Root Of(R pivot) { return IsEasy(pivot) ? OfEasy(pivot) : Root{sqrt(pivot), 1 / sqrt(pivot)}; }

  // The factor's entry in this pivot's column.
  template <class T>
  __device__ T Entry(T updated, bool on_diagonal) const {
    return on_diagonal ? MakeReal<T>(value) : TimesReal(updated, reciprocal);
  }

  R value, reciprocal;
};

}  // namespace linalg::cuda
