// LU with scaled partial pivoting by one block, for the rare items whose rows misled the fast kernels.
#pragma once

#include <cstdint>

#include "core/cuda/common/fallback.cuh"
#include "core/ops/info.h"

namespace linalg::cuda {

// A block cannot be interrupted, and its work grows with the cube of the order.
inline constexpr int64_t kLargestWeightedLu = 2048;

// Each pivot is the largest candidate relative to its row's size. `sizes` are swapped with the rows, and pivots count
// the first row as `first_row_number`. Returns `info`, with the block in step.
template <class T>
__device__ int32_t WeightedFactor(Matrix<T> a, int n, double* sizes, Matrix<T> lu, Matrix<int32_t> pivots,
                                  int first_row_number) {
  const int warp = threadIdx.x / kWarpSize;
  const int warps = blockDim.x / kWarpSize;
  for (int i = warp; i < n; i += warps) {
    for (int j = WholeWarp::rank(); j < n; j += kWarpSize) lu(i, j) = a(i, j);
  }
  __syncthreads();
  int32_t info = 0;
  bool finite = true;
  for (int k = 0; k < n; ++k) {
    PivotCandidate best{-1, k};
    for (int i = k + threadIdx.x; i < n; i += blockDim.x) best.Consider({Magnitude(lu(i, k)) / sizes[i], i});
    const int64_t row = WholeBlock::Best(best).row;
    if (threadIdx.x == 0) {
      pivots(k, 0) = static_cast<int32_t>(first_row_number + row);
      Exchange(sizes[k], sizes[row]);
    }
    for (int j = threadIdx.x; j < n; j += blockDim.x) {
      Exchange(lu(k, j), lu(row, j));
      finite &= IsFinite(lu(k, j));
    }
    __syncthreads();
    if (IsZero(lu(k, k)) && info == 0) info = k + 1;
    for (int i = k + 1 + warp; i < n; i += warps) {
      if (IsZero(lu(i, k))) continue;
      const T multiplier = Divide(lu(i, k), lu(k, k));
      __syncwarp();
      for (int j = k + WholeWarp::rank(); j < n; j += kWarpSize) {
        lu(i, j) = j == k ? multiplier : SubtractProduct(lu(i, j), multiplier, lu(k, j));
      }
    }
    __syncthreads();
  }
  return __syncthreads_and(finite) ? info : kInfoNotFinite;
}

// One thread solves in place for the first column of `x`, with the factors or their conjugates.
template <class T>
__device__ void SubstituteAlone(Matrix<T> lu, int n, bool conjugate, Matrix<T> x) {
  const auto remainder = [&](int i, int begin, int end) {
    T value = x(i, 0);
    for (int j = begin; j < end; ++j) value = SubtractProduct(value, ConjugateIf(conjugate, lu(i, j)), x(j, 0));
    return value;
  };
  for (int i = 1; i < n; ++i) x(i, 0) = remainder(i, 0, i);
  for (int i = n - 1; i >= 0; --i) x(i, 0) = Divide(remainder(i, i + 1, n), ConjugateIf(conjugate, lu(i, i)));
}

}  // namespace linalg::cuda
