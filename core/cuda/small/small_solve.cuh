// The fused solve: one launch reads a and b once, and writes x and info. Its instances are spread over two .cu files,
// which compile side by side.
#pragma once

#include <cstdint>

#include "core/cuda/small/small_lu.cuh"
#include "core/cuda/small/small_systems.cuh"

namespace linalg::cuda {

// Solves one item again with the fallback LU. With `was_ok`, its pivots were safe and only part of x was not finite.
// Other blocks have then used the fast factors already, so their result stands if only the fallback finds a zero pivot.
template <class T>
__device__ __noinline__ void FallbackSolve(const SmallSystems<T>& systems, int64_t t, bool was_ok, T* work) {
  const FallbackItem<T> item(systems.a[t], systems.a.rows, work);
  const int pivot = item.Factor();
  if (!was_ok || item.Info() == 0) FallbackSubstituteItem(systems, t, item, pivot, /*transposed=*/false);
}

template <class T, class Class>
__global__ __launch_bounds__(Class::kThreads, Class::kBlocksPerProcessor)  //
    void SmallSolveKernel(const __grid_constant__ SmallSystems<T> systems) {
  using Tile = SmallTile<T, Class>;
  const SmallShare<T, Class> share(systems.count, systems.a.rows, systems.spread);
  if (share.items <= 0) return;
  Tile::StartLoading(systems.a, share.first, share.items, share.tiles);
  SmallColumns<T, Class> columns(systems, share);  // Early, so that b travels together with the matrix.
  Tile::FinishLoading();

  SmallLu<T, Class, Pivoting::kNearlyLargest> lu;
  lu.Factor(*share.loaded, share.padding, *share.tile);
  const bool in_safe_range = share.tile->HasSafeDiagonal(share.padding);
  const int32_t info = share.ScreenedInfo(share.tile->template HasSuspectPivot</*kCholesky=*/false>(share.padding));
  if (share.Leads()) systems.StoreInfo(share.t, info);
#pragma unroll 1
  do {
    share.tile->Scatter(columns.x, lu.positions);
    share.tile->template Substitute</*kTransposed=*/false>(columns.x, share.padding);
  } while (columns.Advance());
  share.ForEachFlagged(!in_safe_range || !columns.finite, [&](int64_t t, T* work) {
    FallbackSolve(systems, t, __all_sync(kWholeWarp, in_safe_range || share.t != t), work);
  });
}

template <class T>
cudaError_t LaunchSmallSolveOf(cudaStream_t stream, SmallSystems<T> systems) {
  return WithSizeClass<T>(systems.a.rows, [&]<class Class>() {
    const dim3 grid = systems.template Arrange<Class>();
    return LaunchKernel(SmallSolveKernel<T, Class>, grid, Class::kThreads, 0, stream, systems);
  });
}

extern template cudaError_t LaunchSmallSolveOf(cudaStream_t, SmallSystems<Complex<float>>);
extern template cudaError_t LaunchSmallSolveOf(cudaStream_t, SmallSystems<Complex<double>>);

}  // namespace linalg::cuda
