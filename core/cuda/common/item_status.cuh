// What is wrong with an item. Graver findings are larger numbers, so an item's status is the maximum of its elements'.
#pragma once

#include <cstdint>

#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

inline constexpr int32_t kOk = 0;
// Solvable, but not by code that inverts its pivots.
inline constexpr int32_t kExtremePivot = 1;
// A zero pivot at the 1-based position k is kNotFinite - k, so that the first one wins.
inline constexpr int32_t kNotFinite = INT32_MAX;

template <class T>
__device__ int32_t JudgeFactorElement(T value, int64_t i, int64_t j) {
  if (!IsFinite(value)) return kNotFinite;
  if (i != j || IsInSafeRange<T>(SizeBits(value))) return kOk;
  return IsZero(value) ? kNotFinite - static_cast<int32_t>(i + 1) : kExtremePivot;
}

__device__ inline int32_t InfoOf(int32_t item_status) {
  if (item_status <= kExtremePivot) return 0;
  return item_status == kNotFinite ? -1 : kNotFinite - item_status;
}

}  // namespace linalg::cuda
