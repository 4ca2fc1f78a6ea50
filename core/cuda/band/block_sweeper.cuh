// The Sweeper of core/algorithms/band/lu.h for a block of whole warps, which can stop and go on in a later launch.
#pragma once

#include <cstdint>

#include "core/algorithms/band/conditioning.h"
#include "core/cuda/common/fallback.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

// Where a block has stopped. Its work is a list of parts, each of which is a list of sweeps.
struct BandBookmark {
  int64_t part;
  int64_t step;
  int sweep;
  algorithms::Tally tallies[algorithms::kMostBandSweeps];
};

class BlockSweeper {
 public:
  using Tally = algorithms::Tally;

  static constexpr bool kUpdatesByPanels = false;

  // Without a bookmark it never stops.
  __device__ BlockSweeper(BandBookmark* bookmark, bool resumes) : bookmark_(bookmark) {
    deadline_ = clock64() + tuning::kBandSliceCycles;
    if (!resumes) return;
    part_ = bookmark->part;
    resumed_step_ = bookmark->step;
    resumed_sweep_ = bookmark->sweep;
    Sync();
  }

  __device__ int64_t part() const { return part_; }
  __device__ bool stopped() const { return stopped_; }

  __device__ void NextPart() {
    ++part_;
    sweeps_ = 0;
    resumed_sweep_ = -1;
  }

  // Leaves the bookmark for a later launch, whether the block has stopped or is done.
  __device__ void Leave() const {
    if (bookmark_ != nullptr && threadIdx.x == 0) bookmark_->part = part_;
  }

  __device__ static void Sync() { __syncthreads(); }

  template <class Body>
  __device__ static void ForEach(int count, const Body& body) {
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += blockDim.x) body(i);
    Sync();
  }

  template <class Body>
  __device__ static void ForEach(int inner, int outer, const Body& body) {
    // A power of two of threads share each j, but no more than a warp if there is a j for every warp.
    const int threads = min(inner, outer * kWarpSize >= blockDim.x ? kWarpSize : blockDim.x);
    const int shift = 32 - __clz(max(threads, 1) - 1);
#pragma unroll 1
    for (int j = threadIdx.x >> shift; j < outer; j += blockDim.x >> shift) {
      const auto line = body(j);
#pragma unroll 1
      for (int i = threadIdx.x & ((1 << shift) - 1); i < inner; i += 1 << shift) line(i);
    }
    Sync();
  }

  template <class Value>
  __device__ static Tally Largest(int count, const Value& value) {
    const bool is_shared = count > tuning::kLongestUnsharedBandSearch;
    PivotCandidate best{-1, 0};
#pragma unroll 1
    for (int i = is_shared ? threadIdx.x : 0; i < count; i += is_shared ? blockDim.x : 1) {
      if (const double candidate = value(i); candidate > best.magnitude) best = {candidate, i};
    }
    if (is_shared) best = BestOfBlock(best);
    Sync();
    return {best.magnitude, best.row};
  }

  template <class Value>
  __device__ static double Sum(int count, const Value& value) {
    const bool is_shared = count > tuning::kLongestUnsharedBandSearch;
    double sum = 0;
#pragma unroll 1
    for (int i = is_shared ? threadIdx.x : 0; i < count; i += is_shared ? blockDim.x : 1) sum += value(i);
    if (is_shared) sum = SumOfBlock(sum);
    Sync();
    return sum;
  }

  template <class Body>
  __device__ Tally Sweep(int64_t steps, int64_t step_elements, Tally tally, const Body& body) {
    int64_t begin = Open(tally);
    if (begin < 0) return tally;
    const int64_t slice =
        1 + tuning::kBandSliceRounds / (1 + static_cast<int>(min(step_elements, int64_t{1} << 30)) / blockDim.x);
    while (begin < steps && !stopped_) {
      const int64_t end = min(begin + slice, steps);
      body(begin, end, tally);
      begin = end;
      if (bookmark_ != nullptr) stopped_ = __syncthreads_or(clock64() > deadline_) != 0;
    }
    Close(begin, tally);
    return tally;
  }

 private:
  __device__ __noinline__ static PivotCandidate BestOfBlock(PivotCandidate best) {
    return blockDim.x == kWarpSize ? WholeWarp::Best(best) : WholeBlock::Best(best);
  }

  __device__ __noinline__ static double SumOfBlock(double sum) {
    __shared__ double of_warps[kWarpSize];
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(kWholeWarp, sum, distance);
    if (threadIdx.x % kWarpSize == 0) of_warps[threadIdx.x / kWarpSize] = sum;
    Sync();
    sum = 0;
    for (int warp = 0; warp < blockDim.x / kWarpSize; ++warp) sum += of_warps[warp];
    return sum;
  }

  // The next sweep's first step, or -1 if it is to be skipped.
  __device__ int64_t Open(Tally& tally) {
    if (stopped_) return -1;
    const int sweep = sweeps_++;
    if (sweep > resumed_sweep_) return 0;
    tally = bookmark_->tallies[sweep];
    Sync();
    return sweep == resumed_sweep_ ? resumed_step_ : -1;
  }

  __device__ void Close(int64_t step, Tally tally) const {
    if (bookmark_ == nullptr || threadIdx.x != 0) return;
    bookmark_->tallies[sweeps_ - 1] = tally;
    bookmark_->sweep = sweeps_ - 1;
    bookmark_->step = step;
  }

  BandBookmark* bookmark_;
  int64_t deadline_;
  int64_t part_ = 0;
  int64_t resumed_step_ = 0;
  int resumed_sweep_ = -1;
  int sweeps_ = 0;
  bool stopped_ = false;
};

}  // namespace linalg::cuda
