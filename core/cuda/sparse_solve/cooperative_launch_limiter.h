#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "core/backend/backend.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// A counting semaphore, in thousandths of the device, for cooperative launches, whose blocks must all be resident
// together. Launches wait on the host, where a caller can give up: one that waits on the device cannot be taken back.
// Thread-safe.
class CooperativeLaunchLimiter {
 public:
  static constexpr int kWhole = 1000;

  // Takes so many parts of kWhole, until Leave().
  absl::Status Enter(int parts, const KernelCall& call) {
    constexpr std::chrono::microseconds kNap(100);
    constexpr int kNapsBetweenChecks = 10;
    if (parts == 0) return absl::OkStatus();
    std::unique_lock next(door_, std::defer_lock);
    for (int naps = 0; !(next.owns_lock() || next.try_lock()) || free_ < parts;
         naps = (naps + 1) % kNapsBetweenChecks) {
      if (naps == 0 && call.check_stop != nullptr) LINALG_RETURN_IF_ERROR((*call.check_stop)());
      std::this_thread::sleep_for(kNap);
    }
    free_ -= parts;
    return absl::OkStatus();
  }

  void Leave(int parts) { free_ += parts; }

 private:
  std::mutex door_;  // Held by the next to enter, so that small launches cannot keep a large one out.
  std::atomic<int> free_ = kWhole;
};

}  // namespace linalg::cuda
