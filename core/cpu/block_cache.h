#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <thread>

#include "core/tensor/buffer.h"

namespace linalg::cpu {

// Host memory, of which large blocks are kept for a moment after they are freed. The C library would give each back at
// once, and clearing its pages again takes as long as a pass over them. A request that finds none of its size frees as
// much as it takes, so the cache never raises the peak. Thread-safe; it outlives its buffers.
class BlockCache {
 public:
  absl::StatusOr<Buffer> Allocate(int64_t bytes);

 private:
  using Clock = std::chrono::steady_clock;

  struct Idle {
    Buffer block;
    Clock::time_point since;
  };

  void Keep(Buffer block);
  void FreeExpired(const std::stop_token& stop);

  std::mutex mutex_;
  std::deque<Idle> idle_;  // Oldest first.
  std::jthread sweeper_;   // Last, so that it stops first.
};

}  // namespace linalg::cpu
