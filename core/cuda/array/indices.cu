// Kernels that check and compute indices and addresses.
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

struct FindOutside {
  __device__ void operator()(int64_t t, int64_t i, int64_t /*j*/) const {
    const int32_t value = indices[t](i, 0);
    if (value >= lowest && value <= highest) return;
    const unsigned long long position = t * indices.rows + i;
    // Looking first spares a batch of nothing but faults from queueing at one address.
    if (position < *first) atomicMin(first, position);
  }

  Batch<int32_t> indices;
  int64_t lowest, highest;
  unsigned long long* first;
};

struct Swaps {
  __device__ int64_t Row(int64_t s) const { return first_row + s * row_step; }
  __device__ int64_t Partner(int64_t t, int64_t s) const { return pivots[t](s, 0) - 1; }

  Batch<int32_t> pivots;
  int64_t first_row, row_step;
};

// Follows one row backwards through the first `depth` swaps.
struct TraceRow {
  __device__ void operator()(int64_t t, int64_t i, int64_t /*j*/) const {
    int64_t origin = i;
    for (int64_t s = depth - 1; s >= 0; --s) {
      const int64_t row = swaps.Row(s);
      const int64_t partner = swaps.Partner(t, s);
      origin = origin == row ? partner : origin == partner ? row : origin;
    }
    origins[t](i, 0) = origin;
  }

  Swaps swaps;
  int64_t depth;
  Batch<int64_t> origins;
};

struct SwapInTurn {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    for (int64_t s = 0; s < swaps.pivots.rows; ++s) {
      Exchange(origins[t](swaps.Row(s), 0), origins[t](swaps.Partner(t, s), 0));
    }
  }

  Swaps swaps;
  Batch<int64_t> origins;
};

struct PointAtItem {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const { pointers[t] = base + t * item_bytes; }

  char* base;
  int64_t item_bytes;
  void** pointers;
};

}  // namespace

cudaError_t LaunchFindOutside(cudaStream_t stream, int64_t count, const MatrixBatch& indices, int64_t lowest,
                              int64_t highest, uint64_t* first) {
  return ForEachIndex(stream, count, indices.rows,
                      FindOutside{indices, lowest, highest, reinterpret_cast<unsigned long long*>(first)});
}

cudaError_t LaunchRowOrigins(cudaStream_t stream, int64_t count, const MatrixBatch& pivots, int64_t first_row,
                             int64_t row_step, const MatrixBatch& origins) {
  const Swaps swaps{pivots, first_row, row_step};
  // Tracing is parallel, but its work is the product of rows and swaps. Through no swaps, it numbers the rows.
  const bool traced = pivots.rows <= tuning::kMostTracedSwaps || count * origins.rows <= tuning::kMostTracedRows;
  const cudaError_t error =
      ForEachIndex(stream, count, origins.rows, TraceRow{swaps, traced ? pivots.rows : 0, origins});
  if (traced || error != cudaSuccess) return error;
  return ForEachIndex(stream, count, 1, SwapInTurn{swaps, origins});
}

cudaError_t LaunchItemPointers(cudaStream_t stream, int64_t count, const MatrixBatch& batch, void** pointers) {
  return ForEachIndex(stream, count, 1,
                      PointAtItem{static_cast<char*>(batch.data), batch.item_stride * SizeOf(batch.dtype), pointers});
}

}  // namespace linalg::cuda
