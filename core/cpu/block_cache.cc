#include "core/cpu/block_cache.h"

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <vector>

#include "core/tensor/error.h"

namespace linalg::cpu {
namespace {

constexpr int64_t kSmallestBlock = 8 << 20;  // Smaller ones soon find a hole in the heap.
constexpr std::chrono::milliseconds kLongestIdle{500};

}  // namespace

absl::StatusOr<Buffer> BlockCache::Allocate(int64_t bytes) {
  if (bytes < kSmallestBlock) return AllocateHost(bytes);
  Buffer block;
  std::vector<Buffer> evicted;  // Freed outside the lock.
  {
    const std::lock_guard lock(mutex_);
    // Budgets do not know of the excess, so it must be small.
    const auto fits = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Idle& idle) {
      return idle.block.size() >= bytes && idle.block.size() - bytes <= bytes / 16;
    });
    if (fits != idle_.rend()) {
      block = std::move(fits->block);
      idle_.erase(std::next(fits).base());
    }
    for (int64_t room = block.size(); room < bytes && !idle_.empty(); idle_.pop_front()) {
      room += evicted.emplace_back(std::move(idle_.front().block)).size();
    }
    if (!sweeper_.joinable()) sweeper_ = std::jthread(std::bind_front(&BlockCache::FreeExpired, this));
  }
  evicted.clear();
  if (block.size() == 0) {
    LINALG_ASSIGN_OR_RETURN(block, AllocateHost(bytes));
  }
  std::byte* const data = block.data();
  return Buffer({data, [this, block](std::byte* /*data*/) mutable { Keep(std::move(block)); }}, bytes);
}

void BlockCache::Keep(Buffer block) {
  const std::lock_guard lock(mutex_);
  idle_.push_back({std::move(block), Clock::now()});
}

void BlockCache::FreeExpired(const std::stop_token& stop) {
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  while (!timer.wait_for(lock, stop, kLongestIdle, [&] { return stop.stop_requested(); })) {
    while (!idle_.empty() && Clock::now() - idle_.front().since > kLongestIdle) {
      Buffer block = std::move(idle_.front().block);
      idle_.pop_front();
      lock.unlock();
      block = Buffer();
      lock.lock();
    }
  }
}

}  // namespace linalg::cpu
