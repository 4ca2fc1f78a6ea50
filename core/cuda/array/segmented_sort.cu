// Sorts many rows, each with at most one block.
#include <cub/device/device_segmented_sort.cuh>

#include "core/cuda/array/sort_buffers.cuh"

namespace linalg::cuda {

cudaError_t LaunchSegmentedSort(cudaStream_t stream, SortedPairs& pairs) {
  const int32_t* const starts = pairs.row_starts;
  const int32_t* const ends = starts == nullptr ? nullptr : starts + 1;
  return WithDoubleBuffers(pairs, [&](auto& keys, auto& positions) {
    return cub::DeviceSegmentedSort::StableSortPairs(pairs.workspace, pairs.workspace_bytes, keys, positions,
                                                     pairs.rows * pairs.length, pairs.rows, starts, ends, stream);
  });
}

}  // namespace linalg::cuda
