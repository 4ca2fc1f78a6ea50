// lu_solve for matrices of up to 32 rows: one launch reads the factors and b once, and writes x and info.
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/kernels/small_systems.cuh"

namespace linalg::cuda {
namespace {

// Here `a` holds the factors.
template <class T>
struct FactoredSystems : SmallSystems<T> {
  Batch<int32_t> pivots;
  bool transposed;
};

template <class T>
__device__ __noinline__ void RedoCarefully(const FactoredSystems<T>& systems, int64_t t, T* work) {
  const CarefulItem<T> item(systems.a[t], systems.a.rows, work);
  const int pivot = item.i < item.n ? systems.pivots[t](item.i, 0) - 1 : item.i;
  SubstituteItemCarefully(systems, t, item, pivot, systems.transposed);
}

// The factors are not searched for NaN or Inf: with a moderate diagonal, any would show in the solution.
template <class T, class Class>
__global__ __launch_bounds__(Class::kThreads, Class::kBlocksPerProcessor)  //
    void SmallSubstitutionKernel(const __grid_constant__ FactoredSystems<T> systems) {
  using Tile = SmallTile<T, Class>;
  const SmallShare<T, Class> share(systems.count, systems.a.rows);
  if (share.items <= 0) return;
  Tile::StartLoading(systems.a, share.first, share.items, share.tiles);
  int64_t j = systems.FirstColumn();
  T x[Tile::kRows];
  systems.LoadColumn(share, j, x);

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

  Tile& tile = *share.tile;
  bool sound = true;
  share.ForEachRow([&](int r, uint32_t) { sound &= IsModerate<T>(SizeBits(tile(Tile::Row(r), Tile::Row(r)))); });
  if (share.Leads()) systems.StoreInfo(share.t, 0);
#pragma unroll 1
  do {  // Even without a right-hand side, to judge the factors.
    if (systems.transposed) {
      tile.template Substitute</*kTransposed=*/true>(x, share.padding);
      tile.Gather(x, positions);
    } else {
      tile.Scatter(x, positions);
      tile.template Substitute</*kTransposed=*/false>(x, share.padding);
    }
    share.ForEachRow([&](int r, uint32_t i) {
      sound &= IsFinite(x[r]);
      if (j < systems.EndColumn()) systems.StoreX(share.t, i, j, x[r]);
    });
    systems.LoadColumn(share, ++j, x);
  } while (j < systems.EndColumn());
  share.ForEachDoubted(!sound, [&](int64_t t, T* work) { RedoCarefully(systems, t, work); });
}

template <class T>
cudaError_t Launch(cudaStream_t stream, const FactoredSystems<T>& systems) {
  return WithSizeClass<T>(systems.a.rows, [&](auto size_class) {
    using Class = decltype(size_class);
    SmallSubstitutionKernel<T, Class><<<systems.Grid(Class::kItemsPerBlock), Class::kThreads, 0, stream>>>(systems);
  });
}

}  // namespace

cudaError_t LaunchSmallSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& factors, bool transposed,
                                    const MatrixBatch& pivots, const MatrixBatch& b, const MatrixBatch& x,
                                    const MatrixBatch& info) {
  return WithDeviceScalar<kFullPrecisionDTypes>(factors.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return Launch(stream, FactoredSystems<T>{SmallSystems<T>(count, factors, b, x, info), pivots, transposed});
  });
}

}  // namespace linalg::cuda
