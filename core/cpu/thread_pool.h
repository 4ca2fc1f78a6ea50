#pragma once

#include <functional>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/cpu/team.h"

namespace linalg::cpu {

class Helpers;

// What std::bad_alloc becomes. Never throws.
absl::Status OutOfMemory();

// Lends its threads to any number of calls at once. A call never waits for a thread that is busy with another.
class ThreadPool {
 public:
  // `threads` counts the one that calls Run().
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return threads_; }

  // Runs `work` on this thread, with a team to split it over. Fails if `check_stop` does, which may be null and is
  // only called on this thread, or if any thread runs out of memory. No thread is still working when it returns.
  absl::Status Run(const std::function<absl::Status()>* check_stop, absl::FunctionRef<void(Team&)> work);

 private:
  int threads_;
  std::unique_ptr<Helpers> helpers_;
};

}  // namespace linalg::cpu
