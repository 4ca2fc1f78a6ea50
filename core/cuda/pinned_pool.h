#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/cuda/device.h"
#include "core/tensor/buffer.h"

namespace linalg::cuda {

// Pinned host memory up to a cap. Thread-safe.
//
// Pinning is slow and unpinning stalls the device, so slabs are pinned when first needed and then kept. They are split
// in halves down to the size asked for, and free halves are joined again, so a slab can serve any size up to its own.
class PinnedPool {
 public:
  PinnedPool(const Device& device, int64_t cap_bytes);

  // Plain host memory if the pool is full. Never waits for a buffer to come back.
  absl::StatusOr<Buffer> Allocate(int64_t bytes);

 private:
  struct Slab {
    Buffer memory;
    Owned<void*, cudaHostUnregister> pin;
  };

  // Blocks and slabs are powers of two. A block's name is its slab's number, shifted left, plus its offset there.
  std::optional<Buffer> TakeBlock(int64_t block_bytes, int64_t bytes);
  void ReturnBlock(int64_t name, int64_t block_bytes);
  bool AddSlab(int64_t slab_bytes);

  const Device& device_;
  const int64_t smallest_slab_bytes_;

  std::mutex mutex_;
  int64_t bytes_left_;
  std::vector<Slab> slabs_;
  std::set<std::pair<int64_t, int64_t>> free_blocks_;  // Size and name.
};

}  // namespace linalg::cuda
