#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/backend/backend.h"
#include "core/engine/admission/wait_queue.h"

namespace linalg {

// Leases a fixed set of streams, one call each, to callers in turn. Thread-safe.
class StreamPool {
 public:
  struct GiveBack {
    // Waits for the stream, so that an early return cannot leave work running on memory about to be freed.
    void operator()(DeviceStream* stream) const {
      stream->Wait().IgnoreError();  // A call that succeeded has already waited, and one that failed has its error.
      const std::lock_guard lock(pool->mutex_);
      pool->idle_.emplace_back(stream);
      pool->waiting_.WakeNext();
    }

    StreamPool* pool;
  };
  using Lease = std::unique_ptr<DeviceStream, GiveBack>;

  // Call before the first Acquire().
  absl::Status Fill(Backend& backend, StreamPriority priority, int count) {
    for (int i = 0; i < count; ++i) {
      LINALG_ASSIGN_OR_RETURN(idle_.emplace_back(), backend.CreateStream(priority));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Lease> Acquire(const Caller& caller) {
    std::unique_lock lock(mutex_);
    LINALG_RETURN_IF_ERROR(waiting_.WaitForTurn(caller, lock, [&] { return !idle_.empty(); }));
    Lease lease(idle_.back().release(), GiveBack{this});
    idle_.pop_back();
    return lease;
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<DeviceStream>> idle_;
  WaitQueue waiting_;
};

}  // namespace linalg
