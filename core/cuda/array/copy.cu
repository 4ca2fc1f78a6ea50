// Kernels that move elements without computing on them.
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"

namespace linalg::cuda {
namespace {

// Real dtypes move as integers, so that those of one width share a kernel.
template <class T>
using Bits =
    std::conditional_t<kIsComplex<T>, T,
                       std::conditional_t<sizeof(T) == 1, uint8_t,
                                          std::conditional_t<sizeof(T) == 2, uint16_t,
                                                             std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>>;

template <class T>
struct ElementOf {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    return from.Load(at);
  }

  Batch<T> from;
};

constexpr int kTile = 32;
constexpr int kTileThreadRows = 8;

// Reads along rows and writes down columns, turning each tile round in shared memory.
template <class T>
__global__ void TransposingCopyKernel(int64_t tiles, int64_t tiles_down, int64_t tiles_across, Batch<T> from,
                                      Batch<T> to) {
  __shared__ T tile[kTile][kTile + 1];
  for (int64_t index = blockIdx.x; index < tiles; index += gridDim.x) {
    const int64_t t = index / tiles_across / tiles_down;
    const int64_t top = index / tiles_across % tiles_down * kTile;
    const int64_t left = index % tiles_across * kTile;
    const int x = threadIdx.x;
#pragma unroll
    for (int step = 0; step < kTile; step += kTileThreadRows) {
      const int y = step + threadIdx.y;
      if (top + y < to.rows && left + x < to.cols) tile[y][x] = from.Load(t, top + y, left + x);
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < kTile; step += kTileThreadRows) {
      const int y = step + threadIdx.y;
      if (top + x < to.rows && left + y < to.cols) to[t](top + x, left + y) = tile[x][y];
    }
    __syncthreads();
  }
}

cudaError_t LaunchTransposingCopy(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to) {
  const int64_t down = DivideRoundingUp(to.rows, kTile);
  const int64_t across = DivideRoundingUp(to.cols, kTile);
  const int64_t tiles = count * down * across;
  return WithDeviceScalar<kAllDTypes>(to.dtype, [&]<class T>() {
    return LaunchKernel(TransposingCopyKernel<Bits<T>>, BlocksFor(tiles), dim3(kTile, kTileThreadRows), 0, stream,
                        tiles, down, across, from, to);
  });
}

}  // namespace

cudaError_t ProbeDeviceCode() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, TransposingCopyKernel<uint32_t>);
}

cudaError_t LaunchCopy(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to) {
  if (std::min(to.rows, to.cols) < kTile || RunsDownColumns(from) == RunsDownColumns(to)) {
    return WithDeviceScalar<kAllDTypes>(
        to.dtype, [&]<class T>() { return MapElements<Bits<T>>(stream, count, to, {from}, ElementOf<Bits<T>>{from}); });
  }
  return RunsDownColumns(to) ? LaunchTransposingCopy(stream, count, from, to)
                             : LaunchTransposingCopy(stream, count, from.Transposed(), to.Transposed());
}

cudaError_t LaunchCopySelected(cudaStream_t stream, int64_t count, const int32_t* selected, const MatrixBatch& from,
                               const MatrixBatch& to) {
  return ForEach(stream, Elements(count, to), to.dtype, [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    if (selected == nullptr || selected[t] != 0) At<T>(to, t, i, j) = Batch<T>(from).Load(t, i, j);
  });
}

cudaError_t LaunchGatherRows(cudaStream_t stream, int64_t count, const MatrixBatch& origins, const MatrixBatch& from,
                             const MatrixBatch& to) {
  return MapTyped(stream, count, to, {origins, from}, [=] __device__<class T, class Index>(Place<Index> at) {
    const auto origin = static_cast<Index>(Batch<int64_t>(origins)(Place<Index>{at.t, at.i, 0}));
    return Batch<T>(from).Load(Place<Index>{at.t, origin, at.j});
  });
}

}  // namespace linalg::cuda
