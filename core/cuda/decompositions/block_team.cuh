// The teams of core/algorithms/team.h that lie in one block. Their items are of one size, so they keep step.
#pragma once

#include "core/algorithms/team.h"
#include "core/algorithms/view.h"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/decompositions/launchers.h"

namespace linalg::cuda {

// The elements of a matrix in the order that they are stored.
struct Walk {
  explicit Walk(const MatrixBatch& batch)
      : down_columns(RunsDownColumns(batch)),
        length(down_columns ? batch.rows : batch.cols),
        total(batch.rows * batch.cols) {}

  bool down_columns;
  Divisor length;
  int total;
};

// Sets a(i, j) to f(i) for i = begin, begin + step, ..., several at a time, so that their loads need not wait for the
// stores.
template <class Matrix, class F>
__device__ __forceinline__ void SetInBatches(int begin, int end, int step, const Matrix& a, int j, const F& f) {
  constexpr int kBatch = 4;
  int i = begin;
#pragma unroll 1
  for (; i + (kBatch - 1) * step < end; i += kBatch * step) {
    decltype(f(i)) values[kBatch];
#pragma unroll
    for (int b = 0; b < kBatch; ++b) values[b] = f(i + b * step);
#pragma unroll
    for (int b = 0; b < kBatch; ++b) a(i + b * step, j) = values[b];
  }
#pragma unroll 1
  for (; i < end; i += step) a(i, j) = f(i);
}

// A thread with no item is dealt nothing, but still comes to each Sync().
template <bool kHasLanes>
class BlockTeam {
 public:
  __device__ BlockTeam(const TeamLayout& layout, int64_t count)
      : lines_(layout.lines),
        lanes_(kHasLanes ? layout.lanes : 1),
        slot_(threadIdx.x / threads()),
        rank_(threadIdx.x % threads()) {
    item_ = int64_t{blockIdx.x} * layout.items + slot_;
    lane_ = rank_ % lanes_;
    if (slot_ >= layout.items || item_ >= count) {
      item_ -= slot_;
      slot_ = 0;
      rank_ = lane_ = kNothing;
    }
    line_ = rank_ == kNothing ? kNothing : rank_ / lanes_;
  }

  __device__ int64_t item() const { return item_; }
  __device__ int slot() const { return slot_; }
  __device__ int line() const { return line_; }

  // `work` stands in for shared memory.
  template <class T, bool kShared>
  __device__ algorithms::View<T> MatrixIn(const TeamLayout& layout, void* work) const {
    T* const data = kShared ? reinterpret_cast<T*>(SharedMemory()) + slot_ * layout.item_stride
                            : static_cast<T*>(work) + item_ * layout.item_stride;
    return {data, layout.row_stride, kHasLanes ? layout.col_stride : 1};
  }
  template <class T>
  __device__ T* VectorsIn(const TeamLayout& layout) const {
    return reinterpret_cast<T*>(SharedMemory() + layout.vectors_offset + slot_ * layout.vectors_stride);
  }

  template <class F>
  __device__ __forceinline__ void ForSteps(int begin, int end, const F& f) const {
#pragma unroll 1
    for (int i = begin; i < end; ++i) f(i);
  }
  template <class F>
  __device__ __forceinline__ void ForStepsDown(int begin, int end, const F& f) const {
    ForSteps(begin, end, [&](int i) { f(begin + end - 1 - i); });
  }
  template <class F>
  __device__ __forceinline__ void ForColumns(int begin, int end, const F& f) const {
#pragma unroll 1
    for (int j = line_; j < end; j += lines_) {
      if (j >= begin) f(j);
    }
  }
  template <class F>
  __device__ __forceinline__ void ForRows(int begin, int end, const F& f) const {
#pragma unroll 4
    for (int i = begin + (kHasLanes ? lane_ : 0); i < end; i += lanes()) f(i);
  }
  template <class Matrix, class F>
  __device__ __forceinline__ void SetRows(int begin, int end, const Matrix& a, int j, const F& f) const {
    SetInBatches(begin + (kHasLanes ? lane_ : 0), end, lanes(), a, j, f);
  }
  template <class F>
  __device__ __forceinline__ void ForEach(int begin, int end, const F& f) const {
#pragma unroll 1
    for (int i = begin + rank_; i < end; i += threads()) f(i);
  }
  // f(i, j).
  template <class F>
  __device__ __forceinline__ void ForEach(const Walk& walk, const F& f) const {
#pragma unroll 4
    for (int index = rank_; index < walk.total; index += threads()) {
      const auto [line, along] = walk.length.Split(index);
      f(static_cast<int>(walk.down_columns ? along : line), static_cast<int>(walk.down_columns ? line : along));
    }
  }

  template <class T>
  __device__ __forceinline__ T Sum(T x) const {
    if constexpr (algorithms::kIsComplex<T>) {
      return {Sum(x.re), Sum(x.im)};
    } else {
      return Reduce(x, [](T a, T b) { return a + b; });
    }
  }
  template <class R>
  __device__ __forceinline__ R Largest(R x) const {
    return Reduce(x, [](R a, R b) { return algorithms::Max(a, b); });
  }
  __device__ static void Sync() { __syncthreads(); }
  __device__ bool leads_line() const { return lane_ == 0; }

 private:
  static constexpr int kNothing = 1 << 29;

  __device__ int lanes() const { return kHasLanes ? lanes_ : 1; }
  __device__ int threads() const { return lines_ * lanes(); }

  template <class R, class Combine>
  __device__ __forceinline__ R Reduce(R x, const Combine& combine) const {
    if constexpr (kHasLanes) {
      const unsigned line = kWholeWarp >> (kWarpSize - lanes_) << (threadIdx.x % kWarpSize & -lanes_);
#pragma unroll 1
      for (int apart = lanes_ / 2; apart > 0; apart /= 2) x = combine(x, __shfl_xor_sync(line, x, apart));
      __syncwarp(line);  // A shuffle does not order the lanes' reads before the leader's writes.
    }
    return x;
  }

  int lines_, lanes_, slot_, rank_, line_, lane_;
  int64_t item_;
};

template <class... Parameters>
cudaError_t LaunchTeams(void (*kernel)(Parameters...), const TeamLayout& layout, int64_t count, cudaStream_t stream,
                        const std::type_identity_t<Parameters>&... arguments) {
  return LaunchKernel(kernel, DivideRoundingUp(count, layout.items), layout.items * layout.lines * layout.lanes,
                      layout.shared_bytes, stream, arguments...);
}

}  // namespace linalg::cuda
