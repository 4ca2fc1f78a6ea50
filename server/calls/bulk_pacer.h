#pragma once

#include <atomic>
#include <cstdint>

#include "core/engine/caller.h"

namespace linalg {

// Holds bulk messages to a rate while small calls keep arriving. Those share gRPC's threads and the cores with bulk
// traffic, and wait milliseconds for them once it runs flat out. Thread-safe.
class BulkPacer {
 public:
  // So that a huge message, or a crowd of them, holds up neither its call's end nor its memory for long.
  static constexpr std::chrono::milliseconds kLongestWait{100};
  // A wait is at most so many times the message's own share of the rate, so that a modest one overtakes a queue.
  static constexpr int kMostLengths = 32;

  // A rate of 0 paces nothing.
  explicit BulkPacer(int64_t bytes_per_second) : bytes_per_second_(bytes_per_second) {}

  void NoteSmallCall(Clock::time_point now);

  // When a bulk message that is ready `now` may go on.
  Clock::time_point Book(int64_t bytes, Clock::time_point now);

 private:
  const int64_t bytes_per_second_;
  // Each small call moves this on a little, so it gets ahead of the clock only while they are frequent.
  std::atomic<Clock::time_point> small_calls_until_;
  std::atomic<Clock::time_point> booked_until_;
};

}  // namespace linalg
