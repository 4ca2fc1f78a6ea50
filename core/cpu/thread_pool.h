#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <unsupported/Eigen/CXX11/ThreadPool>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/cpu/team.h"

namespace linalg::cpu {

// What std::bad_alloc becomes. Never throws.
absl::Status OutOfMemory();

// Lends its threads to any number of calls at once. A call never waits for a thread that is busy with another.
class ThreadPool {
 public:
  // `threads` counts the one that calls Run().
  explicit ThreadPool(int threads) : threads_(threads) {
    if (threads > 1) helpers_.emplace(threads - 1);
  }

  int threads() const { return threads_; }

  // Runs `work` on this thread, with a team to split it over. Fails if `check_stop` does, which may be null and is
  // only called on this thread, or if any thread runs out of memory. No thread is still working when it returns.
  absl::Status Run(const std::function<absl::Status()>* check_stop, absl::FunctionRef<void(Team&)> work);

 private:
  friend class Team;

  // Drops the task if many are waiting: Eigen would run it on this thread once a queue was full.
  template <class Task>
  void Offer(Task task) {
    constexpr int kMostWaiting = 512;
    if (waiting_ >= kMostWaiting) return;
    helpers_->Schedule([this, task = std::move(task)] {
      --waiting_;
      task();
    });
    ++waiting_;
  }

  int threads_;
  std::atomic<int> waiting_ = 0;
  std::optional<Eigen::ThreadPool> helpers_;
};

}  // namespace linalg::cpu
