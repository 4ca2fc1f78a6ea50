// swap_rows in one launch: a block turns its items' swaps into permutations in shared memory, and then gathers rows.
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int kSharedRows = 24 << 10;  // As many 16-bit row numbers as any block may hold.
constexpr int kUnitsPerThread = 4;

// Blocks that share one large item have the same blockIdx.x / slices.
struct SwapShares {
  int64_t count;
  int items_per_block;
  Divisor slices;
  int units_per_slice;
  Divisor rows, swaps;
  int pitch;  // An item's origins and then its partners. Two more than a multiple of four, to spread items over banks.
  int first_row, row_step;
};

template <class Unit>
__global__ __launch_bounds__(kElementThreads) void SwapRowsKernel(SwapShares shares, ElementOrder order,
                                                                  Batch<int32_t> pivots, Batch<Unit> from,
                                                                  Batch<Unit> to) {
  extern __shared__ uint16_t origins[];
  const auto [group, slice] = shares.slices.Split(blockIdx.x);
  const int64_t first = int64_t{group} * shares.items_per_block;
  const int items = min(shares.count - first, int64_t{shares.items_per_block});
  const int rows = from.rows;
  const int swaps = pivots.rows;
  for (int index = threadIdx.x; index < items * rows; index += kElementThreads) {
    const auto [item, row] = shares.rows.Split(index);
    origins[item * shares.pitch + row] = row;
  }
#pragma unroll 4
  for (int index = threadIdx.x; index < items * swaps; index += kElementThreads) {
    const auto [item, s] = shares.swaps.Split(index);
    origins[item * shares.pitch + rows + s] = pivots[first + item](s, 0) - 1;
  }
  __syncthreads();
  for (int item = threadIdx.x; item < items; item += kElementThreads) {
    uint16_t* own = origins + item * shares.pitch;
    for (int s = 0; s < swaps; ++s) Exchange(own[shares.first_row + s * shares.row_step], own[own[rows + s]]);
  }
  __syncthreads();

  from.data = from[first].data;
  to.data = to[first].data;
  const int begin = slice * shares.units_per_slice;
  const int end = min(begin + shares.units_per_slice, items * rows * static_cast<int>(from.cols));
  for (int index = begin + threadIdx.x; index < end; index += kUnitsPerThread * kElementThreads) {
    Unit units[kUnitsPerThread];
    Unit* destinations[kUnitsPerThread];
#pragma unroll
    for (int u = 0; u < kUnitsPerThread; ++u) {
      const Place<int32_t> at = order[min(index + u * kElementThreads, end - 1)];
      units[u] = from(Place<int32_t>{at.t, origins[at.t * shares.pitch + at.i], at.j});
      destinations[u] = &to(at);
    }
#pragma unroll
    for (int u = 0; u < kUnitsPerThread; ++u) {
      if (index + u * kElementThreads < end) *destinations[u] = units[u];
    }
  }
}

// The same memory with a pack for each element.
MatrixBatch InPacks(MatrixBatch batch) {
  const int64_t width = sizeof(uint4) / SizeOf(batch.dtype);
  batch.cols /= width;
  batch.row_stride /= width;
  batch.item_stride /= width;
  return batch;
}

int PitchFor(const MatrixBatch& from, const MatrixBatch& pivots) { return (from.rows + pivots.rows + 1) / 4 * 4 + 2; }

template <class Unit>
cudaError_t Launch(cudaStream_t stream, int64_t count, const MatrixBatch& pivots, int first_row, int row_step,
                   const MatrixBatch& from, const MatrixBatch& to) {
  const int pitch = PitchFor(from, pivots);
  const int64_t item_units = from.rows * from.cols;
  // A slice must be worth making the swaps again.
  const int64_t block_units = std::max(tuning::kSwapBlockBytes, pivots.rows * tuning::kSwapBytesPerSwap) / sizeof(Unit);
  int items = std::clamp<int64_t>(block_units / item_units, 1, std::max(1, kSharedRows / 4 / pitch));
  if (!HasShortOffsets(from, items) || !HasShortOffsets(to, items)) items = 1;
  const int64_t slices = DivideRoundingUp(items * item_units, block_units);
  const SwapShares shares{count,
                          items,
                          Divisor(slices),
                          static_cast<int>(DivideRoundingUp(items * item_units, slices * kWarpSize) * kWarpSize),
                          Divisor(from.rows),
                          Divisor(pivots.rows),
                          pitch,
                          first_row,
                          row_step};
  return LaunchKernel(SwapRowsKernel<Unit>, DivideRoundingUp(count, items) * slices, kElementThreads,
                      items * pitch * sizeof(uint16_t), stream, shares, ElementOrder(to), pivots, from, to);
}

}  // namespace

bool CanSwapRowsAtOnce(const MatrixBatch& pivots, const MatrixBatch& from) {
  return from.rows + pivots.rows <= kSharedRows - 4 && from.rows * from.cols < kMostShortIndices &&
         HasShortOffsets(from, 1);
}

cudaError_t LaunchSwapRows(cudaStream_t stream, int64_t count, const MatrixBatch& pivots, int64_t first_row,
                           int64_t row_step, const MatrixBatch& from, const MatrixBatch& to) {
  if (RowsArePacks(from) && RowsArePacks(to)) {
    return Launch<uint4>(stream, count, pivots, first_row, row_step, InPacks(from), InPacks(to));
  }
  const int64_t size = SizeOf(to.dtype);
  const auto launch = size == 4 ? Launch<uint32_t> : size == 8 ? Launch<uint64_t> : Launch<uint4>;
  return launch(stream, count, pivots, first_row, row_step, from, to);
}

}  // namespace linalg::cuda
