// The bounds of one call, and the threads and pauses that respect them.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <set>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cpp/net/progress.h"

namespace linalgd::internal {

class Link;

// gRPC's deadlines are on this clock.
using Clock = std::chrono::system_clock;

// The longest that a thread waits between calls of CallOptions::while_waiting.
inline constexpr std::chrono::milliseconds kWaitSlice{50};

// The bytes of a client's messages, and of the tensors that it passes through shared memory.
struct TrafficCounters {
  std::atomic<int64_t> sent = 0;
  std::atomic<int64_t> received = 0;
};

// What the threads of one call learn together.
class CallRecord {
 public:
  // A daemon that is stopping sees through the calls that it has begun. It gets no part of others, or under steady load
  // it would never come to rest.
  void NoteUnderWay(const Link& link);
  bool IsUnderWay(const Link& link) const;

  std::atomic<int64_t> shared_bytes = 0;

 private:
  mutable std::mutex mutex_;
  std::set<const Link*> under_way_;
};

struct CallContext {
  // The same, but ending no later than `timeout` from now.
  CallContext LimitedTo(std::chrono::milliseconds timeout) const;
  // An error once the call is cancelled or out of time.
  absl::Status Check() const;
  // Part of the call's work is done. So its other threads go on retrying theirs.
  void NoteProgress() const;
  // The same, and the call counts as under way on the daemon behind `link`.
  void NoteProgressOn(const Link& link) const;
  void NoteShared(int64_t bytes) const;
  void NoteWaiting() const;

  Clock::time_point deadline = Clock::time_point::max();
  std::stop_token stop;
  std::chrono::milliseconds retry_for{0};
  Progress* progress = nullptr;                          // May be null while the call has one thread.
  const std::function<void()>* while_waiting = nullptr;  // Null on every thread but the caller's.
  CallRecord* record = nullptr;                          // Null for a call of one RPC.
  TrafficCounters* traffic = nullptr;  // Null for what a client does by itself, which moves no tensor.
};

// Runs work(0) on this thread and the rest on their own. The first error stops the others, and is returned.
absl::Status InParallel(int workers, const CallContext& call_context,
                        absl::FunctionRef<absl::Status(int, const CallContext&)> work);

// Pauses between attempts, each longer than the last.
class Backoff {
 public:
  // After an attempt that failed with `failure`: OK to try again, or the error to give up with.
  absl::Status Pause(const CallContext& call_context, const absl::Status& failure);

 private:
  std::chrono::steady_clock::time_point stalled_since_;
  int64_t progress_seen_ = 0;
  std::chrono::microseconds pause_{0};
};

// The daemon is overloaded, or does not know shared memory that the next attempt will do without.
bool IsPassingRefusal(const absl::Status& status);

// Repeats `attempt` while it meets such a refusal, unless the daemon is stopping.
absl::Status WhileOverloaded(const CallContext& call_context, absl::FunctionRef<absl::Status()> attempt);

}  // namespace linalgd::internal
