// Sums and extremes over neighbouring lanes. The whole warp makes each call together.
#pragma once

#include "core/cuda/common/grid.cuh"

namespace linalg::cuda {

struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Least {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return min(a, b);
  }
};

struct Greatest {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return max(a, b);
  }
};

// Over this lane's group of `lanes`, a power of two. All get the same result.
template <class T, class F>
__device__ T CombinedOverLanes(int lanes, T value, F combine) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  return value;
}

template <class T>
__device__ T SumOverWarp(T value) {
  return MapParts<T>(value, [](RealOf<T> part) { return CombinedOverLanes(kWarpSize, part, Plus()); });
}

}  // namespace linalg::cuda
