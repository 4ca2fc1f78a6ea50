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

// The sum of term(j) for j = first, first + step, ... below `end`. Terms are taken several at a time, with no branch
// between them, so that their loads travel together.
template <class Sum, class Term>
__device__ Sum SumOfTerms(int first, int step, int end, const Term& term) {
  constexpr int kAtOnce = sizeof(Sum) > 8 ? 4 : 8;
  Sum sum{};
#pragma unroll 1
  for (int j = first; j < end; j += kAtOnce * step) {
    Sum terms[kAtOnce];
#pragma unroll
    for (int e = 0; e < kAtOnce; ++e) terms[e] = term(min(j + e * step, end - 1));
#pragma unroll
    for (int e = 0; e < kAtOnce; ++e) sum = sum + (j + e * step < end ? terms[e] : Sum{});
  }
  return sum;
}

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
#pragma unroll 1
    for (int r = warp; r < band.height; r += warps) {
      const Sum sum = SumOverWarp(
          SumOfTerms<Sum>(band.left + lane, kWarpSize, band.right, [&](int j) { return term(band.top + r, j); }));
      if (lane == 0) of_threads[r] = sum;
    }
  } else if (lane < band.height) {
    of_threads[threadIdx.x] =
        SumOfTerms<Sum>(band.left + warp, warps, band.right, [&](int j) { return term(band.top + lane, j); });
  }
  __syncthreads();
  Sum sum{};
  if (threadIdx.x >= band.height) return sum;
  for (int w = 0; w < (along_rows ? 1 : warps); ++w) sum = sum + of_threads[w * kWarpSize + lane];
  return sum;
}

}  // namespace linalg::cuda
