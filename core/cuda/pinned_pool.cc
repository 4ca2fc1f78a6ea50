#include "core/cuda/pinned_pool.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/cuda/status.h"

namespace linalg::cuda {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kUsualSlabBytes = 32 << 20;
constexpr int64_t kNamesPerSlab = int64_t{1} << 40;

}  // namespace

PinnedPool::PinnedPool(const Device& device, int64_t cap_bytes)
    : device_(device),
      smallest_slab_bytes_(std::bit_floor(std::clamp<uint64_t>(cap_bytes, kPageBytes, kUsualSlabBytes))),
      bytes_left_(cap_bytes) {}

absl::StatusOr<Buffer> PinnedPool::Allocate(int64_t bytes) {
  if (bytes == 0) return Buffer();
  const int64_t block_bytes = std::bit_ceil(std::max<uint64_t>(bytes, kPageBytes));
  do {
    if (std::optional<Buffer> block = TakeBlock(block_bytes, bytes)) return *std::move(block);
  } while (AddSlab(std::max(block_bytes, smallest_slab_bytes_)));
  return AllocateHost(bytes);
}

std::optional<Buffer> PinnedPool::TakeBlock(int64_t block_bytes, int64_t bytes) {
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

void PinnedPool::ReturnBlock(int64_t name, int64_t block_bytes) {
  const std::lock_guard lock(mutex_);
  while (free_blocks_.erase({block_bytes, name ^ block_bytes}) == 1) {
    name &= ~block_bytes;
    block_bytes *= 2;
  }
  free_blocks_.emplace(block_bytes, name);
}

bool PinnedPool::AddSlab(int64_t slab_bytes) {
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

}  // namespace linalg::cuda
