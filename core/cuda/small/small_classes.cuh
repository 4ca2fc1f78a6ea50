// What the kernels for matrices of up to 32 rows share: their size classes, and how items are dealt to warps.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "core/cuda/common/fallback.cuh"
#include "core/cuda/common/item_status.cuh"
#include "core/cuda/small/small_tile.cuh"
#include "core/cuda/tuning.h"
#include "core/ops/info.h"

namespace linalg::cuda {

template <int kOrder, int kLaneCount, int kPreviousOrder, int kWarpCount, int kRegisters>
struct SizeClass {
  static constexpr int kN = kOrder;
  static constexpr int kLanes = kLaneCount;
  static constexpr int kMaxPadding = kOrder - kPreviousOrder - 1;
  static constexpr int kWarps = kWarpCount;
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kItemsPerBlock = kThreads / kLanes;
  static constexpr int kBlocksPerProcessor =
      std::min(kBlockSlots, std::min(kThreadsPerProcessor, (1 << 16) / kRegisters) / kThreads);
};

// Calls launch<Class>() with the first size class that holds matrices of order n.
template <class T, size_t kIndex = 0, class F>
cudaError_t WithSizeClass(int64_t n, F launch) {
  constexpr auto& kClasses = tuning::kSizeClasses<sizeof(T), kIsComplex<T>>;
  constexpr tuning::SizeClass kClass = kClasses[kIndex];
  if constexpr (kIndex + 1 < std::size(kClasses)) {
    if (n > kClass.n) return WithSizeClass<T, kIndex + 1>(n, launch);
  }
  constexpr int kPreviousOrder = kIndex == 0 ? 0 : kClasses[kIndex - 1].n;
  return launch
      .template operator()<SizeClass<kClass.n, kClass.lanes, kPreviousOrder, kClass.warps, kClass.registers>>();
}

// A thread's place in a batch of `count` matrices of order n. Each goes to 2^`spread` groups of lanes in one warp.
template <class T, class Class>
struct SmallShare {
  using Tile = SmallTile<T, Class>;
  static constexpr unsigned kGroup = kWholeWarp >> (kWarpSize - Class::kLanes);

  __device__ SmallShare(int64_t count, int n, int spread = 0) : padding(Class::kN - n), spread(spread) {
    __shared__ Tile tiles_of_warps[Class::kWarps][Tile::kItemsPerWarp];
    const int warp = threadIdx.x / kWarpSize;
    const int group = WholeWarp::rank() / Class::kLanes;
    first = (int64_t{blockIdx.x} * Class::kWarps + warp) * (Tile::kItemsPerWarp >> spread);
    items = min(count - first, int64_t{Tile::kItemsPerWarp >> spread});
    tiles = tiles_of_warps[warp];
    t = first + (group >> spread);
    exists = group >> spread < items;
    part = group & ((1 << spread) - 1);
    loaded = tiles + (group >> spread);
    tile = tiles + group;
  }

  __device__ bool Leads() const { return exists && part == 0 && Tile::Lane() == 0; }

  // The `info` of a solve or an inverse that has not failed, if any of the item's lanes finds it `suspect`.
  __device__ int32_t ScreenedInfo(bool suspect) const {
    const unsigned of_group = __ballot_sync(kWholeWarp, suspect) >> (WholeWarp::rank() - Tile::Lane()) & kGroup;
    return of_group != 0 ? InfoNearlySingular(Class::kN - padding) : 0;
  }

  // Calls f(r, i) for those of this lane's rows that are a row i of its matrix.
  template <class F>
  __device__ void ForEachRow(F f) const {
#pragma unroll
    for (int r = 0; r < Tile::kRows; ++r) {
      if (exists && Tile::Row(r) >= padding) f(r, static_cast<uint32_t>(Tile::Row(r) - padding));
    }
  }

  // The whole warp calls f(item, work) for each item that any of its lanes flags. `work` has room for a matrix and
  // one more column.
  template <class F>
  __device__ void ForEachFlagged(bool flags_item, F f) const {
    for (unsigned pending = __ballot_sync(kWholeWarp, exists && flags_item); pending != 0;) {
      const int group = (__ffs(pending) - 1) / Class::kLanes;
      pending &= ~(kGroup << (group * Class::kLanes));
      __syncwarp();
      f(first + (group >> spread), reinterpret_cast<T*>(tiles));
    }
  }

  int padding, spread;
  // Of the warp, which has nothing to do unless `items` is positive.
  int64_t first;
  int items;
  Tile* tiles;
  // Of this lane.
  int64_t t;
  bool exists;
  int part;      // Its group's place among those that share the matrix.
  Tile* loaded;  // Where the matrix arrives.
  Tile* tile;    // Its group's own.
};

// One item in the hands of a whole warp and the fallback code. Lane i takes row i.
template <class T>
struct FallbackItem {
  __device__ FallbackItem(Matrix<T> source, int n, T* work) : n(n), lu{work, 1, n} {
    for (int j = 0; j < n && i < n; ++j) lu(i, j) = source(i, j);
    __syncwarp();
  }

  // Returns this row's 0-based pivot.
  __device__ int Factor() const {
    auto* pivots = reinterpret_cast<int32_t*>(&lu(0, n));
    FallbackFactor<WholeWarp>(lu, n, n, pivots, 0);
    const int pivot = i < n ? pivots[i] : i;
    __syncwarp();
    return pivot;
  }

  __device__ int32_t Info() const {
    int32_t item_status = kOk;
    for (int j = 0; j < n && i < n; ++j) item_status = max(item_status, JudgeFactorElement(lu(i, j), i, j));
    return InfoOf(Largest(item_status));
  }

  // The fallback code does not screen pivots, so it leaves every item that has not failed to the later check.
  __device__ int32_t Unscreened(int32_t info) const { return info == 0 ? InfoNearlySingular(n) : info; }

  int i = WholeWarp::rank();
  int n;
  Matrix<T> lu;
};

}  // namespace linalg::cuda
