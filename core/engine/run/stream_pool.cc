#include "core/engine/run/stream_pool.h"

namespace linalg {

void StreamPool::GiveBack::operator()(DeviceStream* stream) const {
  stream->Wait().IgnoreError();  // A call that succeeded has already waited, and one that failed has its error.
  const std::lock_guard lock(pool->mutex_);
  pool->idle_.emplace_back(stream);
  pool->waiting_.WakeNext();
}

absl::Status StreamPool::Fill(Backend& backend, StreamPriority priority, int count) {
  for (int i = 0; i < count; ++i) {
    LINALG_ASSIGN_OR_RETURN(idle_.emplace_back(), backend.CreateStream(priority));
  }
  return absl::OkStatus();
}

absl::StatusOr<StreamPool::Lease> StreamPool::Acquire(const Caller& caller) {
  std::unique_lock lock(mutex_);
  LINALG_RETURN_IF_ERROR(waiting_.WaitForTurn(caller, lock, [&] { return !idle_.empty(); }));
  Lease lease(idle_.back().release(), GiveBack{this});
  idle_.pop_back();
  return lease;
}

}  // namespace linalg
