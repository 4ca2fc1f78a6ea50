// Exchanges between the lanes of a warp, all of which make each call together.
#pragma once

#include <cstdint>

#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

// The value of lane `owner`, modulo kLanes, in this lane's group of kLanes neighbours.
template <int kLanes = kWarpSize, class T>
__device__ T Broadcast(T value, int owner) {
  if constexpr (kIsComplex<T>) {
    return {Broadcast<kLanes>(value.re, owner), Broadcast<kLanes>(value.im, owner)};
  } else if constexpr (kLanes == 1) {
    return value;
  } else {
    return __shfl_sync(kWholeWarp, value, owner, kLanes);
  }
}

template <int kLanes = kWarpSize>
__device__ uint32_t Largest(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kLanes == kWarpSize) {
    value = __reduce_max_sync(kWholeWarp, value);
  } else
#endif
  {
#pragma unroll
    for (int distance = kLanes / 2; distance > 0; distance /= 2) {
      value = max(value, __shfl_xor_sync(kWholeWarp, value, distance));
    }
  }
  return value;
}

// An entry that bids to be the pivot. Its magnitude is kept as bits, which order as the values do, with NaN on top.
template <class T>
struct Bid {
  // `rank` is not 0, and the higher wins a tie. A bid of all zeros therefore loses to any other.
  __device__ static Bid Of(T entry, uint32_t rank) {
    const RealOf<T> magnitude = Magnitude(entry);
    if constexpr (sizeof(magnitude) == 8) {
      return {SizeBits(magnitude), static_cast<uint32_t>(__double2loint(magnitude)), rank};
    } else {
      return {SizeBits(magnitude), 0, rank};
    }
  }

  __device__ bool Beats(Bid other) const {
    return high != other.high ? high > other.high : low != other.low ? low > other.low : rank > other.rank;
  }

  template <int kLanes = kWarpSize>
  __device__ Bid BestOfLanes() const {
    Bid best{Largest<kLanes>(high), 0, 0};
    if constexpr (sizeof(RealOf<T>) == 8) best.low = Largest<kLanes>(high == best.high ? low : 0);
    best.rank = Largest<kLanes>(high == best.high && low == best.low ? rank : 0);
    return best;
  }

  uint32_t high, low, rank;
};

}  // namespace linalg::cuda
