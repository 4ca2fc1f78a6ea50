#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/engine/admission/wait_queue.h"
#include "core/backend/backend.h"

namespace linalg {

// Leases a fixed set of lanes, one call each, to callers in turn. Thread-safe.
class LanePool {
 public:
  struct GiveBack {
    // Waits for the lane, so that an early return cannot leave work running on memory about to be freed.
    void operator()(Lane* lane) const;
    LanePool* pool;
  };
  using Lease = std::unique_ptr<Lane, GiveBack>;

  // Call before the first Acquire().
  absl::Status Fill(Backend& backend, LanePriority priority, int count);

  absl::StatusOr<Lease> Acquire(const Caller& caller);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_;
  WaitQueue waiting_;
};

}  // namespace linalg
