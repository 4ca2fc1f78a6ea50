#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "core/engine/caller.h"
#include "core/engine/fusion/grouping.h"
#include "core/graph/lru_cache.h"

namespace linalg {

// Remembers the groupings of recent plans, so that a program which repeats is grouped once. Thread-safe.
class Groupings {
 public:
  struct Entry {
    Grouping grouping;
    // Set once a run has had to be repeated unfused. Its items are likely to fail next time too.
    mutable std::atomic<bool> is_doubted = false;
  };

  // Null if the plan has no groups. With `is_repeatable`, the answer does not depend on earlier runs.
  std::shared_ptr<const Entry> Find(const Plan& plan, Fuser& fuser, const std::string& caller, bool is_repeatable);

  // Starts compiling the kernels that are missing, and says whether none is. With `waits`, that is false only if one
  // cannot be compiled.
  static absl::StatusOr<bool> Prepare(const Grouping& grouping, const Caller& caller, bool waits);

 private:
  std::shared_ptr<const Entry> FindOrGroup(std::string key, const Plan& plan, Fuser& fuser, bool with_solvers);

  LruCache<std::shared_ptr<const Entry>> recent_{32 << 20};
};

}  // namespace linalg
