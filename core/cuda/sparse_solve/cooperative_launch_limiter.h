#pragma once

#include <atomic>
#include <mutex>

#include "core/backend/backend.h"

namespace linalg::cuda {

// A counting semaphore, in thousandths of the device, for cooperative launches, whose blocks must all be resident
// together. Launches wait on the host, where a caller can give up: one that waits on the device cannot be taken back.
// Thread-safe.
class CooperativeLaunchLimiter {
 public:
  static constexpr int kWhole = 1000;

  // Takes so many parts of kWhole, until Leave().
  absl::Status Enter(int parts, const KernelCall& call);
  void Leave(int parts) { free_ += parts; }

 private:
  std::mutex door_;  // Held by the next to enter, so that small launches cannot keep a large one out.
  std::atomic<int> free_ = kWhole;
};

}  // namespace linalg::cuda
