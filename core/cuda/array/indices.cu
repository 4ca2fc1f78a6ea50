// Kernels that check and compute indices and addresses.
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

cudaError_t LaunchFindOutside(cudaStream_t stream, int64_t count, const MatrixBatch& indices, int64_t lowest,
                              int64_t highest, uint64_t* first) {
  return ForEach(stream, Indices(count, indices.rows), [=] __device__(int64_t t, int64_t i) {
    const int32_t value = At<int32_t>(indices, t, i);
    if (value >= lowest && value <= highest) return;
    const unsigned long long position = t * indices.rows + i;
    // Looking first spares a batch of nothing but faults from queueing at one address.
    if (position < *first) atomicMin(reinterpret_cast<unsigned long long*>(first), position);
  });
}

cudaError_t LaunchRowOrigins(cudaStream_t stream, int64_t count, const MatrixBatch& pivots, int64_t first_row,
                             int64_t row_step, const MatrixBatch& origins) {
  // Tracing is parallel, but its work is the product of rows and swaps. Through no swaps, it numbers the rows.
  const bool traced = pivots.rows <= tuning::kMostTracedSwaps || count * origins.rows <= tuning::kMostTracedRows;
  const int64_t depth = traced ? pivots.rows : 0;
  const auto trace_backwards = [=] __device__(int64_t t, int64_t i) {
    int64_t origin = i;
    for (int64_t s = depth - 1; s >= 0; --s) {
      const int64_t row = first_row + s * row_step;
      const int64_t partner = At<int32_t>(pivots, t, s) - 1;
      origin = origin == row ? partner : origin == partner ? row : origin;
    }
    At<int64_t>(origins, t, i) = origin;
  };
  RETURN_IF_CUDA_ERROR(ForEach(stream, Indices(count, origins.rows), trace_backwards));
  if (traced) return cudaSuccess;
  return ForEach(stream, EachItem(count), [=] __device__(int64_t t) {
    for (int64_t s = 0; s < pivots.rows; ++s) {
      Exchange(At<int64_t>(origins, t, first_row + s * row_step),
               At<int64_t>(origins, t, At<int32_t>(pivots, t, s) - 1));
    }
  });
}

cudaError_t LaunchItemPointers(cudaStream_t stream, int64_t count, const MatrixBatch& batch, void** pointers) {
  char* const base = static_cast<char*>(batch.data);
  const int64_t item_bytes = batch.item_stride * SizeOf(batch.dtype);
  return ForEach(stream, EachItem(count), [=] __device__(int64_t t) { pointers[t] = base + t * item_bytes; });
}

}  // namespace linalg::cuda
