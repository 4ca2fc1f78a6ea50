// lu_solve for matrices of up to 32 rows: one launch reads the factors and b once, and writes x and info.
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/small_systems.cuh"

namespace linalg::cuda {
namespace {

// Here `a` holds the factors.
template <class T>
struct FactoredSystems : SmallSystems<T> {
  Batch<int32_t> pivots;
  bool transposed;
};

template <class T>
__device__ __noinline__ void RedoWithFallback(const FactoredSystems<T>& systems, int64_t t, T* work) {
  const FallbackItem<T> item(systems.a[t], systems.a.rows, work);
  const int pivot = item.i < item.n ? systems.pivots[t](item.i, 0) - 1 : item.i;
  FallbackSubstituteItem(systems, t, item, pivot, systems.transposed);
}

// The factors are not searched for NaN or Inf: with a diagonal in the safe range, any would show in the solution.
template <class T, class Class>
__global__ __launch_bounds__(Class::kThreads, Class::kBlocksPerProcessor)  //
    void SmallSubstitutionKernel(const __grid_constant__ FactoredSystems<T> systems) {
  using Tile = SmallTile<T, Class>;
  const SmallShare<T, Class> share(systems.count, systems.a.rows, systems.spread);
  if (share.items <= 0) return;
  Tile::StartLoading(systems.a, share.first, share.items, share.tiles);
  SmallColumns<T, Class> columns(systems, share);

  int pivots[Tile::kRows];
  int positions[Tile::kRows];
#pragma unroll
  for (int r = 0; r < Tile::kRows; ++r) pivots[r] = positions[r] = Tile::Row(r);
  share.ForEachRow([&](int r, uint32_t i) { pivots[r] = systems.pivots[share.t](i, 0) - 1 + share.padding; });
#pragma unroll
  for (int k = 0; k < Class::kN; ++k) {
    const int pivot = Broadcast<Class::kLanes>(pivots[k / Class::kLanes], k);
#pragma unroll
    for (int r = 0; r < Tile::kRows; ++r) positions[r] = AfterSwap(positions[r], k, pivot);
  }
  Tile::FinishLoading();

  Tile& tile = *share.loaded;
  const bool in_safe_range = tile.HasSafeDiagonal(share.padding);
  const int32_t info = share.ScreenedInfo(
      systems.transposed ? tile.template HasSuspectPivot</*kCholesky=*/false, /*kTransposed=*/true>(share.padding)
                         : tile.template HasSuspectPivot</*kCholesky=*/false>(share.padding));
  if (share.Leads()) systems.StoreInfo(share.t, info);
#pragma unroll 1
  do {  // Even without a right-hand side, to judge the factors.
    if (systems.transposed) {
      tile.template Substitute</*kTransposed=*/true>(columns.x, share.padding);
      share.tile->Gather(columns.x, positions);
    } else {
      share.tile->Scatter(columns.x, positions);
      tile.template Substitute</*kTransposed=*/false>(columns.x, share.padding);
    }
  } while (columns.Advance());
  share.ForEachFlagged(!in_safe_range || !columns.finite,
                       [&](int64_t t, T* work) { RedoWithFallback(systems, t, work); });
}

}  // namespace

cudaError_t LaunchSmallSubstitution(cudaStream_t stream, const LinearSystems& systems, bool transposed) {
  return WithDeviceScalar(systems.a.dtype, [&]<class T>() {
    FactoredSystems<T> typed{SmallSystems<T>(systems), systems.pivots, transposed};
    return WithSizeClass<T>(typed.a.rows, [&]<class Class>() {
      const dim3 grid = typed.template Arrange<Class>();
      return LaunchKernel(SmallSubstitutionKernel<T, Class>, grid, Class::kThreads, 0, stream, typed);
    });
  });
}

}  // namespace linalg::cuda
