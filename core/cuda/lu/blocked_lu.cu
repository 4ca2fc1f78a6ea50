// LU of a row-major matrix of some hundred rows by one block, in panels of kWidth columns.
//
// A thread takes one row of the panel into registers to factor it, and then one column outside the panel, which it
// permutes, solves for and updates from the panel in shared memory. Swaps cost no pass of their own: a column is read
// through the panel's permutation. As in SmallLu, an item with a pivot that is not in the safe range yields garbage and
// is reported.
#include <cuda_pipeline_primitives.h>

#include <cstdint>
#include <iterator>

#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/item_status.cuh"
#include "core/cuda/common/reciprocal.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

template <class T, int kWidth>
class BlockedLu {
 public:
  static constexpr int ThreadsFor(int64_t rows, int64_t cols) {
    return DivideRoundingUp(std::max(rows, cols), kWarpSize) * kWarpSize;
  }
  static constexpr int SharedBytes(int threads) {
    return sizeof(Header) + threads * sizeof(PanelRow) + (threads + kRowsAtOnce) * sizeof(int);
  }

  __device__ BlockedLu(void* shared, int rows, int cols)
      : header_(*static_cast<Header*>(shared)),
        panel_(reinterpret_cast<PanelRow*>(&header_ + 1)),
        origins_(reinterpret_cast<int*>(panel_ + blockDim.x)),
        rows_(rows),
        cols_(cols) {}

  // `lu` is dense, and may be `a`. Returns to some thread, at least, whether the factors are flagged.
  __device__ bool Factor(const T* a, int a_row_stride, T* lu, int32_t* pivots) {
    const int order = min(rows_, cols_);
    if (threadIdx.x < kRowsAtOnce) origins_[blockDim.x + threadIdx.x] = 0;
    source_stride_ = a_row_stride;
    for (first_ = 0; first_ < order; first_ += kWidth, source_stride_ = cols_) {
      width_ = min(kWidth, order - first_);
      height_ = rows_ - first_;
      destination_ = lu + first_ * cols_;
      source_ = first_ == 0 ? a : destination_;

      ForEachInPanel([&](int i, int j) {
        __pipeline_memcpy_async(&panel_[i][j], source_ + (i * source_stride_ + first_ + j), sizeof(T));
      });
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
      origins_[threadIdx.x] = 0;
      if (PanelWarps() > 1 || threadIdx.x < kWarpSize) FactorPanel();
      __syncthreads();

      if (threadIdx.x < width_) pivots[first_ + threadIdx.x] = first_ + header_.partners[threadIdx.x] + 1;
      ForEachInPanel([&](int i, int j) { destination_[i * cols_ + first_ + j] = panel_[i][j]; });
      // The columns to the right, which have the work, fill as few warps as they can.
      const int j = first_ + width_ + threadIdx.x;
      if (j < cols_ + first_) FollowPanel(j < cols_ ? j : j - cols_);
      __syncthreads();
    }
    return flagged_;
  }

 private:
  static constexpr int kPackWidth = Pack<T>::kWidth;
  static constexpr int kPacks = kWidth / kPackWidth;
  static constexpr int kRowsAtOnce = 4;
  static constexpr uint32_t kFirstRank = 1 << 16;

  // An odd number of packs puts neighbouring rows in different banks.
  struct PanelRow {
    __device__ T& operator[](int j) { return reinterpret_cast<T*>(packs)[j]; }

    Pack<T> packs[kPacks + 1];
  };

  struct alignas(16) Header {
    uint4 bids[kWarpSize];
    int partners[kWidth];  // The position that each step swaps with.
  };

  __device__ int PanelWarps() const { return (height_ + kWarpSize - 1) / kWarpSize; }

  __device__ bool WarpHasRows() const { return threadIdx.x / kWarpSize < PanelWarps(); }

  // Warps without rows come too. A barrier for only the others would do, but racecheck misjudges it.
  __device__ void SyncPanel() const { PanelWarps() > 1 ? __syncthreads() : __syncwarp(); }

  template <class F>
  __device__ void ForEachInPanel(F f) const {
    const int j = threadIdx.x % kWidth;
    if (j >= width_) return;
#pragma unroll 4
    for (int i = threadIdx.x / kWidth; i < height_; i += blockDim.x / kWidth) f(i, j);
  }

  __device__ Bid<T> BestOfPanel(Bid<T> bid) {
    if (WarpHasRows()) bid = bid.BestOfLanes();
    if (PanelWarps() == 1) return bid;
    const int lane = threadIdx.x % kWarpSize;
    if (lane == 0) header_.bids[threadIdx.x / kWarpSize] = {bid.high, bid.low, bid.rank, 0};
    __syncthreads();
    if (!WarpHasRows()) return bid;
    const uint4 other = header_.bids[min(lane, PanelWarps() - 1)];
    return Bid<T>{other.x, other.y, other.z}.BestOfLanes();
  }

  // Leaves the factored panel with its rows in order, and in `origins_` the offset in the source of each.
  __device__ void FactorPanel() {
    const bool exists = threadIdx.x < height_;
    int position = exists ? static_cast<int>(threadIdx.x) : -1;
    Pack<T> row[kPacks];
    const auto at = [&](int j) -> T& { return row[j / kPackWidth].at[j % kPackWidth]; };
#pragma unroll
    for (int p = 0; p < kPacks; ++p) row[p] = panel_[threadIdx.x].packs[p];
    __syncwarp();

#pragma unroll
    for (int k = 0; k < kWidth; ++k) {
      if (k >= width_) break;
      const Bid<T> best = BestOfPanel(position >= k ? Bid<T>::Of(at(k), kFirstRank - position) : Bid<T>{});
      const int partner = kFirstRank - best.rank;
      flagged_ |= exists && !IsInSafeRange<T>(best.high);
      position = position == partner ? k : position == k ? partner : position;
      if (position == k) {
        header_.partners[k] = partner;
#pragma unroll
        for (int p = k / kPackWidth; p < kPacks; ++p) panel_[k].packs[p] = row[p];
      }
      SyncPanel();
      if (position <= k) continue;
#pragma unroll
      for (int p = k / kPackWidth; p < kPacks; ++p) {
        const Pack<T> above = panel_[k].packs[p];
#pragma unroll
        for (int w = 0; w < kPackWidth; ++w) {
          const int j = p * kPackWidth + w;
          if (j == k) at(k) = at(k) * SafeRangeReciprocal(above.at[w]);
          if (j > k) at(j) = SubtractProduct(at(j), at(k), above.at[w]);
        }
      }
    }

    SyncPanel();
    if (!exists) return;
    origins_[position] = threadIdx.x * source_stride_;
#pragma unroll
    for (int p = 0; p < kPacks; ++p) panel_[position].packs[p] = row[p];
  }

  // In place, a row below the panel's top comes from itself or from the top, which is therefore written last.
  __device__ void FollowPanel(int j) {
    const T* const source = source_ + j;
    T* const destination = destination_ + j;
    T top[kWidth];
#pragma unroll
    for (int k = 0; k < kWidth; ++k) top[k] = source[origins_[k]];
    if (j < first_) {
      MoveDisplaced(destination);
    } else {
      SolveTop(top);
      UpdateBelow(top, source, destination);
    }
#pragma unroll
    for (int k = 0; k < kWidth; ++k) {
      if (k < width_) destination[k * cols_] = top[k];
    }
  }

  __device__ void MoveDisplaced(T* column) const {
#pragma unroll 1
    for (int k = 0; k < width_; k += kRowsAtOnce) {
      int partners[kRowsAtOnce];
      T moved[kRowsAtOnce];
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) {
        partners[r] = header_.partners[min(k + r, width_ - 1)];
        if (partners[r] >= width_) moved[r] = column[origins_[partners[r]]];
      }
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) {
        if (partners[r] >= width_) column[partners[r] * cols_] = moved[r];
      }
    }
  }

  // Right of the last panel of a wide matrix, no later pivot would show a NaN or Inf.
  __device__ void SolveTop(T (&top)[kWidth]) {
#pragma unroll
    for (int k = 0; k < kWidth; ++k) {
      if (k >= width_) break;
#pragma unroll
      for (int p = 0; p * kPackWidth < k; ++p) {
        const Pack<T> multipliers = panel_[k].packs[p];
#pragma unroll
        for (int w = 0; w < kPackWidth; ++w) {
          if (p * kPackWidth + w < k) top[k] = SubtractProduct(top[k], multipliers.at[w], top[p * kPackWidth + w]);
        }
      }
      flagged_ |= !IsFinite(top[k]);
    }
  }

  // There are rows below only if the panel has its full width. Each group is loaded while the one before is updated.
  __device__ void UpdateBelow(const T (&top)[kWidth], const T* source, T* destination) const {
    T next[kRowsAtOnce];
    const auto load = [&](int i) {
      const int4 origins = *reinterpret_cast<const int4*>(origins_ + i);
      next[0] = source[origins.x];
      next[1] = source[origins.y];
      next[2] = source[origins.z];
      next[3] = source[origins.w];
    };
    load(kWidth);
#pragma unroll 1
    for (int i = kWidth; i < height_; i += kRowsAtOnce) {
      T values[kRowsAtOnce];
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) values[r] = next[r];
      load(i + kRowsAtOnce);
#pragma unroll
      for (int p = 0; p < kPacks; ++p) {
#pragma unroll
        for (int r = 0; r < kRowsAtOnce; ++r) {
          const Pack<T> multipliers = panel_[i + r].packs[p];
#pragma unroll
          for (int w = 0; w < kPackWidth; ++w) {
            values[r] = SubtractProduct(values[r], multipliers.at[w], top[p * kPackWidth + w]);
          }
        }
      }
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) {
        if (i + r < height_) destination[(i + r) * cols_] = values[r];
      }
    }
  }

  Header& header_;
  PanelRow* panel_;
  int* origins_;  // Past the panel's height they are 0, which is safe to read from.
  int rows_, cols_;
  bool flagged_ = false;

  // The present panel. Both pointers are to the start of its first row.
  int first_, width_, height_;
  const T* source_;
  int source_stride_;
  T* destination_;
};

template <class T, int kWidth, int kRegisters>
__global__ __maxnreg__(kRegisters) void BlockedLuKernel(Batch<T> a, Batch<T> lu, int32_t* pivots, int32_t* statuses) {
  extern __shared__ uint4 shared[];
  const int64_t t = blockIdx.x;
  BlockedLu<T, kWidth> factorization(shared, a.rows, a.cols);
  const bool flagged = factorization.Factor(a[t].data, a.row_stride, lu[t].data, pivots + t * min(a.rows, a.cols));
  const bool any_flagged = __syncthreads_or(flagged);
  if (threadIdx.x == 0) statuses[t] = any_flagged ? kExtremePivot : kOk;
}

// Calls f<T, kShape>() with the first shape that holds matrices with this longer side.
template <class T, size_t kIndex = 0, class F>
cudaError_t WithShape(int64_t side, F f) {
  constexpr auto& kShapes = tuning::kBlockedLus<sizeof(T), kIsComplex<T>>;
  if constexpr (kIndex == std::size(kShapes)) {
    return cudaErrorInvalidValue;
  } else {
    return side <= kShapes[kIndex].n ? f.template operator()<T, kShapes[kIndex]>() : WithShape<T, kIndex + 1>(side, f);
  }
}

template <class F>
cudaError_t WithShapeFor(const MatrixBatch& a, F f) {
  return WithDeviceScalar(a.dtype, [&]<class T>() { return WithShape<T>(std::max(a.rows, a.cols), f); });
}

}  // namespace

bool BlockedLuFits(const MatrixBatch& a, int64_t shared_bytes) {
  return WithShapeFor(a, [&]<class T, tuning::BlockedLu kShape>() {
           using Lu = BlockedLu<T, kShape.width>;
           return Lu::SharedBytes(Lu::ThreadsFor(a.rows, a.cols)) <= shared_bytes ? cudaSuccess : cudaErrorInvalidValue;
         }) == cudaSuccess;
}

bool BlockedLuCanRead(const MatrixBatch& a) {
  return a.col_stride == 1 && !a.conjugate && std::abs(a.row_stride) < INT32_MAX / (a.rows + 1);
}

cudaError_t LaunchBlockedLu(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                            int32_t* pivots, int32_t* statuses) {
  return WithShapeFor(a, [&]<class T, tuning::BlockedLu kShape>() {
    static_assert(kShape.n * kShape.registers <= 1 << 16, "a block must fit a processor's registers");
    const int threads = BlockedLu<T, kShape.width>::ThreadsFor(a.rows, a.cols);
    const int bytes = BlockedLu<T, kShape.width>::SharedBytes(threads);
    return LaunchKernel(BlockedLuKernel<T, kShape.width, kShape.registers>, count, threads, bytes, stream, a, lu,
                        pivots, statuses);
  });
}

}  // namespace linalg::cuda
