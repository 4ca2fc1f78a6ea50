#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "core/tensor/error.h"

namespace linalg {

using Clock = std::chrono::steady_clock;

// How long the server lets one request take.
struct TimeLimit {
  static TimeLimit FromNow(std::chrono::seconds length) { return {length, Clock::now() + length}; }

  std::chrono::seconds length{0};
  Clock::time_point end = Clock::time_point::max();
};

// Who is asking, and for how long they will wait.
struct Caller {
  // An error once the call should stop.
  absl::Status CheckStop() const {
    const Clock::time_point now = Clock::now();
    if (now >= deadline) return Error(Reason::kDeadlineExceeded, "the call's deadline passed");
    if (now >= time_limit.end) {
      return Error(Reason::kTooLarge, "the call took longer than the {} s that the server allows (--max-call-time)",
                   time_limit.length.count());
    }
    if (cancelled && cancelled()) return Error(Reason::kCancelled, "the call was cancelled");
    return absl::OkStatus();
  }

  std::string name;  // Owns the resident tensors that the call creates, and sees no others.
  Clock::time_point deadline = Clock::time_point::max();
  std::function<bool()> cancelled;   // Called only on the thread that made the call.
  std::function<void()> on_planned;  // If set, called before a program waits for memory or a device.
  TimeLimit time_limit;
  bool has_rivals = false;  // The server knows other names, so this one may not take all of anything.
};

// What one of several names may hold of a resource, when the others leave so much of it.
inline int64_t FairShare(int64_t left_by_others) { return left_by_others - left_by_others / 4; }

}  // namespace linalg
