// Forward substitution with one small triangle and many columns, each in the registers of a thread.
#include <cuda_pipeline_primitives.h>

#include "core/cuda/common/grid.cuh"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/triangular/launchers.h"
#include "core/cuda/triangular/panel_square.cuh"

namespace linalg::cuda {
namespace {

static_assert(kPanelWidth == kWarpSize, "a warp copies a line of a tile at a time");

template <class T>
inline constexpr int kMostWarps = sizeof(T) == 16 ? 2 : 4;

template <class T>
struct ColumnSystems {
  Divisor blocks_per_item;
  Batch<T> l, x;
};

template <class T>
struct SharedColumns {
  T at[kPanelWidth][kWarpSize + 1];
};

// Calls copy(stored, staged) for each element of a warp's columns, a row at a time.
template <class T, class F>
__device__ void ForEachOfWarp(Matrix<T> x, int rows, int cols, SharedColumns<T>& staged, F copy) {
  const int lane = threadIdx.x % kWarpSize;
  if (lane >= cols) return;
#pragma unroll 8
  for (int i = 0; i < rows; ++i) copy(x(i, lane), staged.at[i][lane]);
}

template <class T>
__global__ __launch_bounds__(kMostWarps<T>* kWarpSize) void ColumnSubstitutionKernel(
    const __grid_constant__ ColumnSystems<T> columns) {
  extern __shared__ uint4 shared[];
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  auto& l = *reinterpret_cast<PanelSquare<T>*>(shared);
  auto& staged = reinterpret_cast<SharedColumns<T>*>(&l + 1)[warp];
  const auto [t, block] = columns.blocks_per_item.Split(blockIdx.x);
  const int n = columns.l.rows;
  const int64_t first = int64_t{block} * blockDim.x + warp * kWarpSize;
  const int cols = min(columns.x.cols - first, int64_t{kWarpSize});
  const Matrix<T> x = columns.x[t].From(0, first);

  ForEachOfWarp(x, n, cols, staged, [](T& stored, T& copy) { __pipeline_memcpy_async(&copy, &stored, sizeof(T)); });
#pragma unroll 4
  for (int i = warp; i < n; i += blockDim.x / kWarpSize) {
    if (lane <= i) __pipeline_memcpy_async(&l(i, lane), &columns.l[t](i, lane), sizeof(T));
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (warp == 0 && lane < n) l(lane, lane) = MakeReal<T>(1 / RealPartOf(l(lane, lane)));
  __syncthreads();
  if (cols <= 0) return;

  // Rows past n hold garbage, which spoils only themselves. The diagonal holds reciprocals.
  T unknowns[kPanelWidth];
#pragma unroll
  for (int i = 0; i < kPanelWidth; ++i) unknowns[i] = staged.at[i][lane];
#pragma unroll
  for (int k = 0; k < kPanelWidth; ++k) {
    constexpr int kWidth = Pack<T>::kWidth;
    Pack<T> entries;
#pragma unroll
    for (int i = 0; i < kPanelWidth; ++i) {
      if (i < k) continue;
      if (i == k || i % kWidth == 0) entries = l.columns[k][i / kWidth];
      const T entry = entries.at[i % kWidth];
      unknowns[i] =
          i == k ? TimesReal(unknowns[k], RealPartOf(entry)) : SubtractProduct(unknowns[i], entry, unknowns[k]);
    }
    staged.at[k][lane] = unknowns[k];
  }
  __syncwarp();
  ForEachOfWarp(x, n, cols, staged, [](T& stored, T& copy) { stored = copy; });
}

}  // namespace

cudaError_t LaunchColumnSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& l, const MatrixBatch& x) {
  if (x.cols == 0) return cudaSuccess;
  return WithDeviceScalar(x.dtype, [&]<class T>() {
    const int64_t blocks = DivideRoundingUp(x.cols, kMostWarps<T> * kWarpSize);
    const int64_t warps = DivideRoundingUp(x.cols, blocks * kWarpSize);
    const int64_t bytes = sizeof(PanelSquare<T>) + warps * sizeof(SharedColumns<T>);
    return LaunchKernel(ColumnSubstitutionKernel<T>, count * blocks, warps * kWarpSize, bytes, stream,
                        {Divisor(blocks), l, x});
  });
}

}  // namespace linalg::cuda
