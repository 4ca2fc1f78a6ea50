#include "core/cuda/pinned_pool.h"

#include <algorithm>
#include <bit>

#include "core/cuda/status.h"

namespace linalg::cuda {
namespace {

constexpr uint64_t kSmallestBlock = 4096;
constexpr uint64_t kLargestSlab = 64 << 20;

}  // namespace

PinnedPool::PinnedPool(const Device& device, int64_t cap_bytes)
    : device_(device),
      slab_bytes_(std::bit_floor(std::clamp<uint64_t>(cap_bytes, kSmallestBlock, kLargestSlab))),
      slabs_left_(cap_bytes / slab_bytes_) {}

absl::StatusOr<Buffer> PinnedPool::Allocate(int64_t bytes) {
  if (bytes == 0 || bytes > slab_bytes_) return AllocateHost(bytes);
  const int64_t block_bytes = std::bit_ceil(std::max<uint64_t>(bytes, kSmallestBlock));
  do {
    if (std::optional<Buffer> block = TakeBlock(block_bytes, bytes)) return *std::move(block);
  } while (AddSlab());
  return AllocateHost(bytes);
}

std::optional<Buffer> PinnedPool::TakeBlock(int64_t block_bytes, int64_t bytes) {
  std::unique_lock lock(mutex_);
  const auto smallest = free_blocks_.lower_bound({block_bytes, 0});
  if (smallest == free_blocks_.end()) return std::nullopt;
  const int64_t offset = smallest->second;
  for (int64_t half = smallest->first / 2; half >= block_bytes; half /= 2) free_blocks_.emplace(half, offset + half);
  free_blocks_.erase(smallest);
  std::byte* data = static_cast<std::byte*>(slabs_[offset / slab_bytes_].get()) + offset % slab_bytes_;
  lock.unlock();
  return Buffer({data, [this, offset, block_bytes](std::byte*) { ReturnBlock(offset, block_bytes); }}, bytes);
}

void PinnedPool::ReturnBlock(int64_t offset, int64_t block_bytes) {
  const std::lock_guard lock(mutex_);
  while (block_bytes < slab_bytes_ && free_blocks_.erase({block_bytes, offset ^ block_bytes}) == 1) {
    offset &= ~block_bytes;
    block_bytes *= 2;
  }
  free_blocks_.emplace(block_bytes, offset);
}

bool PinnedPool::AddSlab() {
  std::unique_lock lock(mutex_);
  if (slabs_left_ == 0) return false;
  --slabs_left_;  // Even if pinning fails, so that a host which refuses is not asked by every call.
  lock.unlock();

  void* slab = nullptr;
  if (!device_.MakeCurrent().ok() || !Check(cudaMallocHost(&slab, slab_bytes_)).ok()) return false;
  lock.lock();
  slabs_.emplace_back(slab);
  free_blocks_.emplace(slab_bytes_, (slabs_.size() - 1) * slab_bytes_);
  return true;
}

}  // namespace linalg::cuda
