// The fused solve: one launch reads a and b once, and writes x and info. Its instances are spread over two .cu files,
// which compile side by side.
#pragma once

#include <cstdint>

#include "core/cuda/kernels/small_lu.cuh"
#include "core/cuda/kernels/small_systems.cuh"

namespace linalg::cuda {

template <class T>
__device__ __noinline__ void SolveCarefully(const SmallSystems<T>& systems, int64_t t, T* work) {
  const CarefulItem<T> item(systems.a[t], systems.a.rows, work);
  SubstituteItemCarefully(systems, t, item, item.Factor(), /*transposed=*/false);
}

template <class T, class Class>
__global__ __launch_bounds__(Class::kThreads, Class::kBlocksPerProcessor)  //
    void SmallSolveKernel(const __grid_constant__ SmallSystems<T> systems) {
  using Tile = SmallTile<T, Class>;
  const SmallShare<T, Class> share(systems.count, systems.a.rows);
  if (share.items <= 0) return;
  Tile::StartLoading(systems.a, share.first, share.items, share.tiles);
  T x[Tile::kRows];
  systems.LoadColumn(share, systems.FirstColumn(), x);  // Early, so that it travels together with the matrix.
  Tile::FinishLoading();

  SmallLu<T, Class, Pivoting::kNearlyLargest> lu;
  const bool moderate = lu.Factor(*share.tile, share.padding);
  if (share.Leads()) systems.StoreInfo(share.t, 0);
#pragma unroll 1
  for (int64_t j = systems.FirstColumn(); j < systems.EndColumn(); systems.LoadColumn(share, ++j, x)) {
    share.tile->Scatter(x, lu.positions);
    share.tile->template Substitute</*kTransposed=*/false>(x, share.padding);
    share.ForEachRow([&](int r, uint32_t i) { systems.StoreX(share.t, i, j, x[r]); });
  }
  share.ForEachDoubted(!moderate, [&](int64_t t, T* work) { SolveCarefully(systems, t, work); });
}

template <class T>
cudaError_t LaunchSmallSolveOf(cudaStream_t stream, const SmallSystems<T>& systems) {
  return WithSizeClass<T>(systems.a.rows, [&](auto size_class) {
    using Class = decltype(size_class);
    SmallSolveKernel<T, Class><<<systems.Grid(Class::kItemsPerBlock), Class::kThreads, 0, stream>>>(systems);
  });
}

extern template cudaError_t LaunchSmallSolveOf(cudaStream_t, const SmallSystems<Complex<float>>&);
extern template cudaError_t LaunchSmallSolveOf(cudaStream_t, const SmallSystems<Complex<double>>&);

}  // namespace linalg::cuda
