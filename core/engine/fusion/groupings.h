#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <string>
#include <thread>

#include "core/engine/caller.h"
#include "core/engine/fusion/grouping.h"
#include "core/graph/lru_cache.h"

namespace linalg {

// Remembers the groupings of recent plans, so that a program which repeats is grouped once. Thread-safe. The fusers
// that it is given outlive it.
class Groupings {
 public:
  struct Entry {
    Grouping grouping;  // Empty if the plan has no groups.
    size_t bytes = 0;   // About what it takes in memory.
    // Set once a run has had to be repeated unfused. Its items are likely to fail next time too.
    mutable std::atomic<bool> is_doubted = false;
  };

  struct Request {
    const Plan& plan;
    Fuser& fuser;
    const std::string& caller;
    bool is_repeatable = false;  // The answer must not depend on earlier runs.
    bool may_defer = false;      // A new plan may be grouped in the background.
  };

  // Null if it has been deferred.
  std::shared_ptr<const Entry> Find(const Request& request);

  // Starts compiling the kernels that are missing, and says whether none is. With `waits`, that is false only if one
  // cannot be compiled.
  static absl::StatusOr<bool> Prepare(const Grouping& grouping, const Caller& caller, bool waits);

 private:
  struct Deferred {
    std::string key;
    Plan plan;  // Without the call's tensors.
    Fuser* fuser = nullptr;
    std::string caller;
    bool with_solvers = true;
  };

  std::shared_ptr<const Entry> FindOrGroup(std::string key, const Request& request, bool with_solvers);
  std::shared_ptr<const Entry> Group(std::string key, const Plan& plan, Fuser& fuser, bool with_solvers);
  void Defer(std::string key, const Request& request, bool with_solvers);
  void GroupDeferred(const std::stop_token& stop);

  LruCache<std::shared_ptr<const Entry>> recent_{32 << 20};
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Deferred> deferred_;  // The front is being grouped.
  std::jthread thread_;            // Started when first needed.
};

}  // namespace linalg
