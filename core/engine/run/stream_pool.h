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
    void operator()(DeviceStream* stream) const;
    StreamPool* pool;
  };
  using Lease = std::unique_ptr<DeviceStream, GiveBack>;

  // Call before the first Acquire().
  absl::Status Fill(Backend& backend, StreamPriority priority, int count);

  absl::StatusOr<Lease> Acquire(const Caller& caller);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<DeviceStream>> idle_;
  WaitQueue waiting_;
};

}  // namespace linalg
