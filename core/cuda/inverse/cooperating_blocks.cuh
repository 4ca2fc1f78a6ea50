// The blocks that work on one item. Several must belong to a cooperative launch. All threads make each call together.
#pragma once

#include <cstdint>

namespace linalg::cuda {

// Blocks wait for one another in rounds, in each of which they arrive a known number of times.
struct CooperatingBlocks {
  // Publishes what this block has written.
  __device__ void Arrive() const {
    __syncthreads();
    if (size > 1 && threadIdx.x == 0) {
      __threadfence();
      atomicAdd(counter, 1);
    }
  }

  // Until this round has had so many arrivals.
  __device__ void Await(uint32_t arrivals) const {
    for (uint32_t seen = 0; size > 1 && threadIdx.x == 0 && seen < arrivals;) {
      seen = __nv_atomic_load_n(counter, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE) - earlier_arrivals;
    }
    __syncthreads();
  }

  __device__ void EndRound(uint32_t arrivals) {
    Await(arrivals);
    earlier_arrivals += arrivals;
  }

  __device__ void Sync() {
    Arrive();
    EndRound(size);
  }

  int rank = 0;
  int size = 1;
  uint32_t* counter = nullptr;  // Of all arrivals. It starts at 0.
  uint32_t earlier_arrivals = 0;
};

// The same for a block by itself, whose kernel then needs no registers or loads for it.
struct OneBlock {
  __device__ void Arrive() const { __syncthreads(); }
  __device__ void Await(uint32_t /*arrivals*/) const { __syncthreads(); }
  __device__ void EndRound(uint32_t /*arrivals*/) const { __syncthreads(); }
  __device__ void Sync() const { __syncthreads(); }

  static constexpr int rank = 0;
  static constexpr int size = 1;
};

}  // namespace linalg::cuda
