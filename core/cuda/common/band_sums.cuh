// Sums along up to 32 rows of a matrix of any layout, by a block of whole warps.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "core/cuda/common/lane_sums.cuh"

namespace linalg::cuda {

// Rows [top, top + height) and columns [left, right).
struct Band {
  int64_t top;
  int height;
  int64_t left, right;
};

// Returns to thread r of the first warp the sum of term(top + r, j). Neighbouring threads take neighbours in memory,
// for terms that read `layout`. `partials` is shared memory with an element for each thread.
template <class Sum, class T, class Term>
__device__ Sum SumBand(Band band, const Matrix<T>& layout, void* partials, const Term& term) {
  Sum* const of_threads = static_cast<Sum*>(partials);
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const int warps = blockDim.x / kWarpSize;
  const bool along_rows =
      std::abs(layout.col_stride) < std::abs(layout.row_stride) && band.right - band.left > kWarpSize;
  __syncthreads();
  if (along_rows) {
#pragma unroll 2
    for (int r = warp; r < band.height; r += warps) {
      Sum sum{};
#pragma unroll 4
      for (int64_t j = band.left + lane; j < band.right; j += kWarpSize) sum = sum + term(band.top + r, j);
      sum = SumOverWarp(sum);
      if (lane == 0) of_threads[r] = sum;
    }
  } else if (lane < band.height) {
    Sum sum{};
#pragma unroll 8
    for (int64_t j = band.left + warp; j < band.right; j += warps) sum = sum + term(band.top + lane, j);
    of_threads[threadIdx.x] = sum;
  }
  __syncthreads();
  Sum sum{};
  if (threadIdx.x >= band.height) return sum;
  for (int w = 0; w < (along_rows ? 1 : warps); ++w) sum = sum + of_threads[w * kWarpSize + lane];
  return sum;
}

}  // namespace linalg::cuda
