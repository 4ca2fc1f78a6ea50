// Sorts one row with the whole device.
#include <cub/device/device_radix_sort.cuh>

#include "core/cuda/array/sort_buffers.cuh"

namespace linalg::cuda {

cudaError_t LaunchRadixSort(cudaStream_t stream, SortedPairs& pairs) {
  return WithDoubleBuffers(pairs, [&](auto& keys, auto& positions) {
    return cub::DeviceRadixSort::SortPairs(pairs.workspace, pairs.workspace_bytes, keys, positions,
                                           static_cast<uint32_t>(pairs.length), 0, pairs.key_bits, stream);
  });
}

}  // namespace linalg::cuda
