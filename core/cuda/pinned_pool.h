#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/cuda/device.h"
#include "core/cuda/status.h"
#include "core/tensor/buffer.h"

namespace linalg::cuda {

// Pinned host memory up to a cap. Thread-safe.
//
// Pinning is slow and unpinning stalls the device, so slabs are pinned when first needed and then kept. They are split
// in halves down to the size asked for, and free halves are joined again, so a slab can serve any size up to its own.
class PinnedPool {
 public:
  PinnedPool(const Device& device, int64_t cap_bytes)
      : device_(device),
        smallest_slab_bytes_(std::bit_floor(std::clamp<uint64_t>(cap_bytes, kPageBytes, kUsualSlabBytes))),
        bytes_left_(cap_bytes) {}

  // Plain host memory if the pool is full. Never waits for a buffer to come back.
  absl::StatusOr<Buffer> Allocate(int64_t bytes) {
    if (bytes == 0) return Buffer();
    const int64_t block_bytes = std::bit_ceil(std::max<uint64_t>(bytes, kPageBytes));
    do {
      if (std::optional<Buffer> block = TakeBlock(block_bytes, bytes)) return *std::move(block);
    } while (AddSlab(std::max(block_bytes, smallest_slab_bytes_)));
    return AllocateHost(bytes);
  }

 private:
  static constexpr uint64_t kPageBytes = 4096;
  static constexpr uint64_t kUsualSlabBytes = 32 << 20;
  static constexpr int64_t kNamesPerSlab = int64_t{1} << 40;

  struct Slab {
    Buffer memory;
    Owned<void*, cudaHostUnregister> pin;
  };

  // Blocks and slabs are powers of two. A block's name is its slab's number, shifted left, plus its offset there.
  std::optional<Buffer> TakeBlock(int64_t block_bytes, int64_t bytes) {
    std::unique_lock lock(mutex_);
    const auto smallest = free_blocks_.lower_bound({block_bytes, 0});
    if (smallest == free_blocks_.end()) return std::nullopt;
    const int64_t name = smallest->second;
    for (int64_t half = smallest->first / 2; half >= block_bytes; half /= 2) free_blocks_.emplace(half, name + half);
    free_blocks_.erase(smallest);
    std::byte* data = static_cast<std::byte*>(slabs_[name / kNamesPerSlab].pin.get()) + name % kNamesPerSlab;
    lock.unlock();
    return Buffer({data, [this, name, block_bytes](std::byte*) { ReturnBlock(name, block_bytes); }}, bytes);
  }

  void ReturnBlock(int64_t name, int64_t block_bytes) {
    const std::lock_guard lock(mutex_);
    while (free_blocks_.erase({block_bytes, name ^ block_bytes}) == 1) {
      name &= ~block_bytes;
      block_bytes *= 2;
    }
    free_blocks_.emplace(block_bytes, name);
  }

  bool AddSlab(int64_t slab_bytes) {
    std::unique_lock lock(mutex_);
    if (bytes_left_ < slab_bytes) return false;
    bytes_left_ -= slab_bytes;  // Even if pinning fails, so that a host which refuses is not asked by every call.
    lock.unlock();

    size_t room = slab_bytes + kPageBytes;
    absl::StatusOr<Buffer> memory = AllocateHost(room);
    if (!memory.ok()) return false;
    void* start = memory->data();
    // Pinning pages that are already there holds up the driver for a tenth of the time that cudaMallocHost does.
    std::memset(std::align(kPageBytes, slab_bytes, start, room), 0, slab_bytes);
    if (!device_.MakeCurrent().ok() || !Check(cudaHostRegister(start, slab_bytes, cudaHostRegisterDefault)).ok()) {
      return false;
    }
    lock.lock();
    free_blocks_.emplace(slab_bytes, slabs_.size() * kNamesPerSlab);
    slabs_.push_back({*std::move(memory), Owned<void*, cudaHostUnregister>(start)});
    return true;
  }

  const Device& device_;
  const int64_t smallest_slab_bytes_;

  std::mutex mutex_;
  int64_t bytes_left_;
  std::vector<Slab> slabs_;
  std::set<std::pair<int64_t, int64_t>> free_blocks_;  // Size and name.
};

}  // namespace linalg::cuda
