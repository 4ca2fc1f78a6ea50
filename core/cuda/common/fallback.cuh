// LU and substitution as the textbook has them: they divide rather than invert, go on past a zero pivot, and lose no
// NaN. Fast kernels and the vendor's hand their rare difficult items to these.
#pragma once

#include <cstdint>

#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/passes.h"
#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

struct PivotCandidate {
  // The first of the largest wins, and NaN never does.
  __device__ void Consider(PivotCandidate other) {
    if (other.magnitude > magnitude || (other.magnitude == magnitude && other.row < row)) *this = other;
  }

  double magnitude;
  int64_t row;
};

// A group is the threads that work on one matrix. Best() gives them all the best of their candidates, and synchronizes.
struct WholeWarp {
  __device__ static int rank() { return threadIdx.x % kWarpSize; }
  __device__ static int size() { return kWarpSize; }
  __device__ static void Sync() { __syncwarp(); }

  __device__ static PivotCandidate Best(PivotCandidate best) {
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      best.Consider(
          {__shfl_xor_sync(kWholeWarp, best.magnitude, distance), __shfl_xor_sync(kWholeWarp, best.row, distance)});
    }
    Sync();
    return best;
  }
};

// For blocks of whole warps. Two calls of Best() need a Sync() between them.
struct WholeBlock {
  __device__ static int rank() { return threadIdx.x; }
  __device__ static int size() { return blockDim.x; }
  __device__ static void Sync() { __syncthreads(); }

  __device__ static PivotCandidate Best(PivotCandidate best) {
    __shared__ PivotCandidate of_warps[kWarpSize];
    best = WholeWarp::Best(best);
    if (WholeWarp::rank() == 0) of_warps[rank() / kWarpSize] = best;
    Sync();
    return WholeWarp::Best(of_warps[WholeWarp::rank() % (size() / kWarpSize)]);
  }
};

// LAPACK's getf2 in place, for rows >= cols. Pivots count the first row as `first_row_number`.
template <class Threads, class T>
__device__ void FallbackFactor(Matrix<T> a, int64_t rows, int cols, int32_t* pivots, int64_t first_row_number) {
  for (int k = 0; k < cols; ++k) {
    PivotCandidate best{-1, k};
    for (int64_t i = k + Threads::rank(); i < rows; i += Threads::size()) best.Consider({Magnitude(a(i, k)), i});
    const int64_t pivot_row = Threads::Best(best).row;
    if (Threads::rank() == 0) pivots[k] = static_cast<int32_t>(first_row_number + pivot_row);
    for (int j = Threads::rank(); j < cols; j += Threads::size()) Exchange(a(k, j), a(pivot_row, j));
    Threads::Sync();

    const T pivot = a(k, k);
    for (int64_t i = k + 1 + Threads::rank(); i < rows; i += Threads::size()) {
      const T multiplier = IsZero(pivot) ? a(i, k) : Divide(a(i, k), pivot);
      a(i, k) = multiplier;
      for (int j = k + 1; j < cols; ++j) a(i, j) = SubtractProduct(a(i, j), multiplier, a(k, j));
    }
    Threads::Sync();
  }
}

// A warp solves in place for the first column of `x`, with one triangle of `a` or of its conjugate.
template <class T>
__device__ void FallbackPass(Matrix<T> a, int64_t n, bool lower, Pass pass, bool conjugate, Matrix<T> x) {
  if (pass == Pass::kSkipped) return;
  for (int64_t step = 0; step < n; ++step) {
    const int64_t k = lower ? step : n - 1 - step;
    __syncwarp();
    const T solved = pass == Pass::kStored ? Divide(x(k, 0), ConjugateIf(conjugate, a(k, k))) : x(k, 0);
    __syncwarp();
    if (WholeWarp::rank() == 0) x(k, 0) = solved;
    for (int64_t i = (lower ? k + 1 : 0) + WholeWarp::rank(); i < (lower ? n : k); i += kWarpSize) {
      x(i, 0) = SubtractProduct(x(i, 0), ConjugateIf(conjugate, a(i, k)), solved);
    }
  }
  __syncwarp();
}

template <class T>
__device__ void FallbackSubstitute(Matrix<T> a, int64_t n, Passes passes, Matrix<T> x, bool conjugate = false) {
#pragma unroll 1
  for (int turn = 0; turn < 2; ++turn) {
    FallbackPass(a, n, /*lower=*/turn == 0, turn == 0 ? passes.lower : passes.upper, conjugate, x);
  }
}

}  // namespace linalg::cuda
