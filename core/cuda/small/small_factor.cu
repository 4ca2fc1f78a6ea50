// lu_factor of square matrices of up to 32 rows: one launch reads a once, and writes lu, pivots and info.
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/small_classes.cuh"
#include "core/cuda/small/small_lu.cuh"

namespace linalg::cuda {
namespace {

template <class T>
struct SmallFactors {
  int64_t count;
  SmallMatrices<T> a, lu;
  Batch<int32_t> pivots, info;
};

template <class T>
__device__ __noinline__ void FallbackFactorItem(const SmallFactors<T>& factors, int64_t t, T* work) {
  const FallbackItem<T> item(factors.a[t], factors.a.rows, work);
  const int pivot = item.Factor();
  const int32_t info = item.Info();
  if (item.i >= item.n) return;
  if (item.i == 0) factors.info[t](0, 0) = info;
  factors.pivots[t](item.i, 0) = pivot + 1;
  for (int j = 0; j < item.n; ++j) factors.lu[t](item.i, j) = item.lu(item.i, j);
}

template <class T, class Class>
__global__ __launch_bounds__(Class::kThreads, Class::kBlocksPerProcessor)  //
    void SmallFactorKernel(const __grid_constant__ SmallFactors<T> factors) {
  using Tile = SmallTile<T, Class>;
  const SmallShare<T, Class> share(factors.count, factors.a.rows);
  if (share.items <= 0) return;
  Tile::StartLoading(factors.a, share.first, share.items, share.tiles);
  Tile::FinishLoading();

  SmallLu<T, Class, Pivoting::kAsLapack> lu;
  lu.Factor(*share.tile, share.padding, *share.tile);
  const bool in_safe_range = share.tile->HasSafeDiagonal(share.padding);
  Tile::Store(share.tiles, share.first, share.items, factors.lu);
  share.ForEachRow([&](int r, uint32_t i) { factors.pivots[share.t](i, 0) = lu.pivots[r] - share.padding + 1; });
  if (share.Leads()) factors.info[share.t](0, 0) = 0;
  share.ForEachFlagged(!in_safe_range, [&](int64_t t, T* work) { FallbackFactorItem(factors, t, work); });
}

}  // namespace

cudaError_t LaunchSmallFactor(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                              const MatrixBatch& pivots, const MatrixBatch& info) {
  return WithDeviceScalar(a.dtype, [&]<class T>() {
    const SmallFactors<T> factors{count, SmallMatrices<T>(a), SmallMatrices<T>(lu), pivots, info};
    return WithSizeClass<T>(factors.a.rows, [&]<class Class>() {
      const int64_t blocks = DivideRoundingUp(count, Class::kItemsPerBlock);
      return LaunchKernel(SmallFactorKernel<T, Class>, blocks, Class::kThreads, 0, stream, factors);
    });
  });
}

}  // namespace linalg::cuda
