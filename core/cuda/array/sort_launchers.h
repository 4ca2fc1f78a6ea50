// What host code sees of the kernels of sort and argsort.
#pragma once

#include "core/cuda/array/strided_launchers.h"

namespace linalg::cuda {

// The keys and positions of some rows. A sort moves them between the two sides, and says where they end up.
struct SortedPairs {
  // Of a key, which is an unsigned integer.
  int64_t key_bytes() const { return key_bits > 32 ? 8 : 4; }

  int key_bits = 0;
  int64_t rows = 0;
  int64_t length = 0;
  std::array<std::byte*, 2> keys{};
  std::array<uint32_t*, 2> positions{};
  int side = 0;
  int32_t* row_starts = nullptr;  // Has rows + 1 entries. Only a segmented sort needs it.
  std::byte* workspace = nullptr;
  size_t workspace_bytes = 0;
};

struct SortCall {
  LoopNest nest;  // Of x.
  DType dtype;
  bool descending;
  bool gives_positions;
  const std::byte* x;
  std::byte* y;
};

// sort_keys.cu. The slice is the pairs' rows, wherever it starts.

cudaError_t LaunchMakePairs(cudaStream_t stream, const SortCall& call, const SortedPairs& pairs, Slice slice);
cudaError_t LaunchWriteSorted(cudaStream_t stream, const SortCall& call, const SortedPairs& pairs, Slice slice);

// radix_sort.cu and segmented_sort.cu. Both are stable. Given no workspace, they only set its size.

cudaError_t LaunchRadixSort(cudaStream_t stream, SortedPairs& pairs);
// With many rows, CUB waits for the stream to learn how long they are.
cudaError_t LaunchSegmentedSort(cudaStream_t stream, SortedPairs& pairs);

}  // namespace linalg::cuda
