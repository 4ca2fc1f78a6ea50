#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "core/tensor/error.h"

namespace linalg {

using Clock = std::chrono::steady_clock;

// Who is asking, and for how long they will wait.
struct Caller {
  // An error once the call should stop.
  absl::Status CheckStop() const {
    if (Clock::now() >= deadline) return Error(Reason::kDeadlineExceeded, "the call's deadline passed");
    if (cancelled && cancelled()) return Error(Reason::kCancelled, "the call was cancelled");
    return absl::OkStatus();
  }

  // Waits on `changed` until `ready()`, or until the call should stop. Cancellation can only be polled.
  template <class Predicate>
  absl::Status WaitUntil(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Predicate ready) const {
    constexpr std::chrono::milliseconds kPollInterval(20);
    while (!changed.wait_until(lock, std::min(deadline, Clock::now() + kPollInterval), ready)) {
      lock.unlock();
      absl::Status status = CheckStop();
      lock.lock();
      if (!status.ok()) return status;
    }
    return absl::OkStatus();
  }

  std::string name;  // Owns the resident tensors that the call creates, and sees no others.
  Clock::time_point deadline = Clock::time_point::max();
  std::function<bool()> cancelled;  // Called only on the thread that made the call.
};

}  // namespace linalg
