// The fused solve: one launch reads a and b once, and writes x and info. Its instances are spread over several .cu
// files, which compile side by side.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cuda/kernels/careful.cuh"
#include "core/cuda/kernels/small_lu.cuh"
#include "core/cuda/kernels/verdict.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

// A conjugated a is factored as stored, since conj(a) x = b is a conj(x) = conj(b).
template <class T>
struct SmallSystems {
  __device__ T LoadB(int64_t t, int i, int64_t j) const { return ConjugateIf(a.conjugate, b.Load(t, i, j)); }
  __device__ void StoreX(int64_t t, int i, int64_t j, T value) const { x[t](i, j) = ConjugateIf(a.conjugate, value); }

  // The right-hand sides of this block.
  __device__ int64_t FirstColumn() const { return blockIdx.y * columns_per_block; }
  __device__ int64_t EndColumn() const { return min(FirstColumn() + columns_per_block, b.cols); }

  __device__ void StoreInfo(int64_t t, int32_t value) const {
    if (blockIdx.y == 0) info[t](0, 0) = value;
  }

  int64_t count;
  int64_t columns_per_block;
  Batch<T> a, b, x;
  Batch<int32_t> info;
};

inline constexpr int kSmallSolveWarps = 2;

// A whole warp solves item t. `work` has room for the matrix and, as its column n, a right-hand side.
template <class T>
__device__ __noinline__ void SolveCarefully(const SmallSystems<T>& systems, int64_t t, T* work) {
  __shared__ int32_t pivots_of_warps[kSmallSolveWarps][kWarpSize];
  int32_t* pivots = pivots_of_warps[threadIdx.x / kWarpSize];
  const int n = systems.a.rows;
  const int i = WarpTeam::rank();
  const Matrix<T> lu{work, 1, n};
  const Matrix<T> x = lu.From(0, n);

  __syncwarp();
  for (int j = 0; j < n && i < n; ++j) lu(i, j) = systems.a[t](i, j);
  __syncwarp();
  FactorCarefully<WarpTeam>(lu, n, n, pivots, 0);

  int32_t verdict = kSound;
  for (int j = 0; j < n && i < n; ++j) verdict = max(verdict, JudgeFactorElement(lu(i, j), i, j));
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    verdict = max(verdict, __shfl_xor_sync(kWholeWarp, verdict, distance));
  }
  const int32_t info = InfoOf(verdict);
  if (i == 0) systems.StoreInfo(t, info);

  int origin = i;
  for (int k = n - 1; k >= 0; --k) origin = origin == k ? pivots[k] : origin == pivots[k] ? k : origin;
  for (int64_t j = systems.FirstColumn(); j < systems.EndColumn(); ++j) {
    if (i < n) x(i, 0) = info == 0 ? systems.LoadB(t, origin, j) : NotANumber<T>();
    if (info == 0) SubstituteCarefully(lu, n, /*transposed=*/false, x);
    if (i < n) systems.StoreX(t, i, j, x(i, 0));
  }
}

// Tells the compiler how many registers a thread may have: those for its rows, and some to work with.
template <class T, int kN, int kLanes>
inline constexpr int kSmallSolveBlocksPerProcessor = std::min<int>(16, (1 << 16) / (kSmallSolveWarps * kWarpSize) /
                                                                           (kN * kN / kLanes * sizeof(T) / 4 + 40));

template <class T, int kN, int kLanes>
__global__ __launch_bounds__(kSmallSolveWarps* kWarpSize, kSmallSolveBlocksPerProcessor<T, kN, kLanes>)  //
    void SmallSolveKernel(const __grid_constant__ SmallSystems<T> systems) {
  using Lu = SmallLu<T, kN, kLanes>;
  __shared__ typename Lu::Tile tiles_of_warps[kSmallSolveWarps][Lu::kItemsPerWarp];
  const int warp = threadIdx.x / kWarpSize;
  const int64_t first = (int64_t{blockIdx.x} * kSmallSolveWarps + warp) * Lu::kItemsPerWarp;
  if (first >= systems.count) return;
  typename Lu::Tile* tiles = tiles_of_warps[warp];
  const int group = WarpTeam::rank() / kLanes;
  const int64_t t = first + group;
  const bool exists = t < systems.count;
  const int n = systems.a.rows;

  T x[Lu::kRows];
  const auto load_column = [&](int64_t j) {
#pragma unroll
    for (int r = 0; r < Lu::kRows; ++r) {
      x[r] = exists && Lu::Row(r) < n && j < systems.EndColumn() ? systems.LoadB(t, Lu::Row(r), j) : T{};
    }
  };
  load_column(systems.FirstColumn());  // Early, so that it travels together with the matrix.

  Lu::Stage(systems.a, first, systems.count, tiles);
  Lu lu(tiles[group], n);
  const bool moderate = lu.Factor();
  const bool leads = exists && Lu::Row(0) == 0;
  if (leads && moderate) systems.StoreInfo(t, 0);
#pragma unroll 1
  for (int64_t j = systems.FirstColumn(); j < systems.EndColumn(); load_column(++j)) {
    lu.Solve(x);
#pragma unroll
    for (int r = 0; r < Lu::kRows; ++r) {
      if (exists && moderate && Lu::Row(r) < n) systems.StoreX(t, Lu::Row(r), j, x[r]);
    }
  }

  for (unsigned pending = __ballot_sync(kWholeWarp, leads && !moderate); pending != 0; pending &= pending - 1) {
    SolveCarefully(systems, first + (__ffs(pending) - 1) / kLanes, reinterpret_cast<T*>(tiles));
  }
}

template <class T, size_t kIndex = 0>
cudaError_t LaunchInSizeClass(cudaStream_t stream, const SmallSystems<T>& systems) {
  constexpr tuning::SizeClass kClass =
      sizeof(T) == 16 ? tuning::kComplex128SizeClasses[kIndex] : tuning::kSizeClasses[kIndex];
  if constexpr (kClass.n < tuning::kLargestSmallSolve) {
    if (systems.a.rows > kClass.n) return LaunchInSizeClass<T, kIndex + 1>(stream, systems);
  }
  const dim3 blocks(DivideRoundingUp(systems.count, kSmallSolveWarps * kWarpSize / kClass.lanes),
                    std::max<int64_t>(1, DivideRoundingUp(systems.b.cols, systems.columns_per_block)));
  SmallSolveKernel<T, kClass.n, kClass.lanes><<<blocks, kSmallSolveWarps * kWarpSize, 0, stream>>>(systems);
  return cudaGetLastError();
}

extern template cudaError_t LaunchInSizeClass(cudaStream_t, const SmallSystems<Complex<float>>&);
extern template cudaError_t LaunchInSizeClass(cudaStream_t, const SmallSystems<Complex<double>>&);

}  // namespace linalg::cuda
