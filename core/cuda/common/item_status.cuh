// What is wrong with an item. Graver findings are larger numbers, so an item's verdict is the maximum of its elements'.
#pragma once

#include <cstdint>

#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

inline constexpr int32_t kSound = 0;
// Solvable, but not by code that inverts its pivots.
inline constexpr int32_t kExtremePivot = 1;
// A zero pivot at the 1-based position k is kNotFinite - k, so that the first one wins.
inline constexpr int32_t kNotFinite = INT32_MAX;

template <class T>
__device__ int32_t JudgeFactorElement(T value, int64_t i, int64_t j) {
  if (!IsFinite(value)) return kNotFinite;
  if (i != j || IsModerate<T>(SizeBits(value))) return kSound;
  return IsZero(value) ? kNotFinite - static_cast<int32_t>(i + 1) : kExtremePivot;
}

__device__ inline int32_t InfoOf(int32_t verdict) {
  if (verdict <= kExtremePivot) return 0;
  return verdict == kNotFinite ? -1 : kNotFinite - verdict;
}

}  // namespace linalg::cuda
