#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "core/engine/caller.h"
#include "core/engine/fusion/grouping.h"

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
  using Recent = std::list<std::pair<std::string, std::shared_ptr<const Entry>>>;

  std::shared_ptr<const Entry> FindOrGroup(std::string key, const Plan& plan, Fuser& fuser, bool with_solvers);

  std::mutex mutex_;
  Recent recent_;  // The latest first.
  std::unordered_map<std::string_view, Recent::iterator> by_key_;
  size_t key_bytes_ = 0;
};

}  // namespace linalg
