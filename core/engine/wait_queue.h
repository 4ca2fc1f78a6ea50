#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>

#include "core/engine/caller.h"

namespace linalg {

// A first-come, first-served line of callers, guarded by its owner's mutex.
class WaitQueue {
 public:
  // Returns once the caller is first in line and `ready()`, or has given up. `lock` is held before and after.
  template <class Predicate>
  absl::Status WaitForTurn(const Caller& caller, std::unique_lock<std::mutex>& lock, Predicate ready) {
    if (line_.empty() && ready()) return absl::OkStatus();
    const auto place = line_.emplace(line_.end());
    const auto has_turn = [&] { return place == line_.begin() && ready(); };
    absl::Status status;
    while (status.ok() && !place->wait_until(lock, std::min(caller.deadline, Clock::now() + kPollInterval), has_turn)) {
      lock.unlock();
      status = caller.CheckStop();
      lock.lock();
    }
    line_.erase(place);
    WakeNext();
    return status;
  }

  // Call when what the line waits for may have become ready.
  void WakeNext() {
    if (!line_.empty()) line_.front().notify_one();
  }

  int64_t size() const { return std::ssize(line_); }

 private:
  // Cancellation can only be polled.
  static constexpr std::chrono::milliseconds kPollInterval{20};

  std::list<std::condition_variable> line_;  // One each, so that only the next in line is woken.
};

}  // namespace linalg
