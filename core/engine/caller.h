#pragma once

#include <chrono>
#include <functional>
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

  std::string name;  // Owns the resident tensors that the call creates, and sees no others.
  Clock::time_point deadline = Clock::time_point::max();
  std::function<bool()> cancelled;  // Called only on the thread that made the call.
};

}  // namespace linalg
