// The threads that work on one item: a block, or several blocks of a cooperative launch.
#pragma once

#include <cstdint>

#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/lane_sums.cuh"
#include "core/cuda/sparse/launchers.h"

namespace linalg::cuda {

inline constexpr int kGroupBlockThreads = kGroupBlockWarps * kWarpSize;

template <class Work>
cudaError_t LaunchBlockGroups(cudaStream_t stream, void (*kernel)(Work), const Work& work, int shared_bytes = 0) {
  const BlockGroups& groups = work.block_groups;
  const bool cooperative = groups.blocks > 1;
  const size_t arrival_bytes = groups.count * kArrivalsApart * sizeof(uint32_t);
  if (cooperative) RETURN_IF_CUDA_ERROR(cudaMemsetAsync(groups.arrivals, 0, arrival_bytes, stream));
  return LaunchTogether(cooperative, kernel, dim3(groups.blocks, groups.count), groups.block_warps * kWarpSize,
                        shared_bytes, stream, work);
}

__device__ inline int LaneIndex() { return threadIdx.x % kWarpSize; }
__device__ inline uint32_t BlockGroupIndex() { return blockIdx.y; }
__device__ inline uint32_t BlockGroupSize() { return gridDim.x * blockDim.x; }
__device__ inline uint32_t RankInBlockGroup() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Calls f(i) for this thread's share of the numbers below `count`, which is the same in every call.
template <class Index, class F>
__device__ void ForOwn(Index count, F f) {
  using Unsigned = std::make_unsigned_t<Index>;
#pragma unroll 2
  for (Unsigned i = RankInBlockGroup(); i < static_cast<Unsigned>(count); i += BlockGroupSize())
    f(static_cast<Index>(i));
}

// Waits for the whole block group, and makes its writes visible.
__device__ inline void SyncBlockGroup(const BlockGroups& block_groups) {
  __syncthreads();
  if (gridDim.x == 1) return;
  if (threadIdx.x == 0) {
    // The arrivals add up to the top bit, so the last one flips it and leaves the rest at 0.
    constexpr uint32_t kTop = 1U << 31;
    uint32_t* const arrivals = block_groups.arrivals + BlockGroupIndex() * kArrivalsApart;
    __threadfence();
    const uint32_t before = atomicAdd(arrivals, blockIdx.x == 0 ? kTop - (gridDim.x - 1) : 1);
    while (((*static_cast<volatile uint32_t*>(arrivals) ^ before) & kTop) == 0) {
    }
    __threadfence();
  }
  __syncthreads();
}

// A trip to the host's memory, so it is made only every few milliseconds.
__device__ inline bool IsToldToStop(const BlockGroups& block_groups) {
  return *static_cast<const volatile int32_t*>(block_groups.stop) != 0;
}

template <int kCount>
struct Numbers {
  static_assert(kCount <= kMostBlockGroupReduction);

  double at[kCount];
};

// A Reduction is Plus or Greatest, on numbers to which 0 contributes nothing.
template <class Reduction, int kCount>
__device__ void Absorb(Numbers<kCount>& numbers, const double* other) {
#pragma unroll
  for (int n = 0; n < kCount; ++n) numbers.at[n] = Reduction()(numbers.at[n], other[n]);
}

template <class Reduction, int kCount>
__device__ Numbers<kCount> ReduceInBlock(Numbers<kCount> numbers) {
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    for (double& number : numbers.at) number = Reduction()(number, __shfl_xor_sync(kWholeWarp, number, distance));
  }
  __shared__ Numbers<kCount> of_warps[kGroupBlockWarps];
  __syncthreads();
  if (blockDim.x == kWarpSize) return numbers;
  if (LaneIndex() == 0) of_warps[threadIdx.x / kWarpSize] = numbers;
  __syncthreads();
  numbers = of_warps[0];
#pragma unroll 1
  for (int warp = 1; warp < blockDim.x / kWarpSize; ++warp) Absorb<Reduction>(numbers, of_warps[warp].at);
  return numbers;
}

// Successive calls take turns at the two halves of the partials, so that one wait is enough.
template <class Reduction, int kCount>
__device__ __noinline__ Numbers<kCount> ReduceInBlockGroup(const BlockGroups& block_groups, int half,
                                                           Numbers<kCount> numbers) {
  numbers = ReduceInBlock<Reduction>(numbers);
  if (gridDim.x == 1) return numbers;
  double* const partials =
      block_groups.partials + (2 * BlockGroupIndex() + half) * gridDim.x * kMostBlockGroupReduction;
  if (threadIdx.x == 0) *reinterpret_cast<Numbers<kCount>*>(partials + blockIdx.x * kCount) = numbers;
  SyncBlockGroup(block_groups);
  numbers = {};
#pragma unroll 1
  for (int block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
    Absorb<Reduction>(numbers, partials + block * kCount);
  }
  return ReduceInBlock<Reduction>(numbers);
}

// All of a block group's threads make each call together, which also syncs them, and all get the same bits.
class BlockGroup {
 public:
  __device__ explicit BlockGroup(const BlockGroups& block_groups) : block_groups_(block_groups), last_look_(clock()) {}

  template <class Reduction, int kCount>
  __device__ Numbers<kCount> Reduce(Numbers<kCount> numbers) {
    half_ ^= 1;
    return ReduceInBlockGroup<Reduction>(block_groups_, half_, numbers);
  }

  __device__ bool Any(bool mine) {
    return gridDim.x == 1 ? __syncthreads_or(mine) != 0 : Reduce<Plus>(Numbers<1>{mine ? 1.0 : 0.0}).at[0] != 0;
  }

  // False once the caller has given up, or the slice is over.
  __device__ bool Proceed() {
    constexpr uint32_t kCyclesBetweenLooks = 1 << 22;
    const uint32_t now = clock();
    const bool looks = RankInBlockGroup() == 0 && now - last_look_ > kCyclesBetweenLooks;
    if (looks) {
      kilocycles_ += (now - last_look_) >> 10;
      last_look_ = now;
    }
    const bool pauses = block_groups_.slice_kilocycles != 0 && kilocycles_ >= block_groups_.slice_kilocycles;
    stopped_ = Any(stopped_ || pauses || (looks && IsToldToStop(block_groups_)));
    return !stopped_;
  }

  // As Proceed() last found. It involves no other thread.
  __device__ bool stopped() const { return stopped_; }

  // Calls f(task) for this block group's share of `count` tasks.
  template <class F>
  __device__ void ForEachTask(int64_t count, F f) {
    for (int64_t task = BlockGroupIndex(); task < count; task += gridDim.y) {
      f(task);
      if (task + gridDim.y < count && !Proceed()) return;
    }
  }

 private:
  const BlockGroups& block_groups_;
  uint32_t last_look_;
  uint32_t kilocycles_ = 0;
  int half_ = 0;
  bool stopped_ = false;
};

}  // namespace linalg::cuda
