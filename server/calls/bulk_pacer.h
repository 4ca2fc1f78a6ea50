#pragma once

#include <algorithm>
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

  void NoteSmallCall(Clock::time_point now) {
    const Clock::time_point until = small_calls_until_.load(std::memory_order_relaxed);
    // Most calls of a busy daemon only read, and an update that is lost to another changes little.
    if (until + kCreditPerCall > now + kMostCredit) return;
    small_calls_until_.store(std::max(until, now) + kCreditPerCall, std::memory_order_relaxed);
  }

  // When a bulk message that is ready `now` may go on.
  Clock::time_point Book(int64_t bytes, Clock::time_point now) {
    if (bytes_per_second_ == 0 || small_calls_until_.load(std::memory_order_relaxed) <= now + kCreditToPace) return now;
    const std::chrono::duration<double> wanted(static_cast<double>(bytes) / static_cast<double>(bytes_per_second_));
    const auto length =
        std::chrono::duration_cast<Clock::duration>(std::min<std::chrono::duration<double>>(wanted, kLongestWait));
    Clock::time_point booked = booked_until_;
    Clock::time_point start;
    do {
      start = std::clamp(booked, now, now + kLongestWait);
    } while (!booked_until_.compare_exchange_weak(booked, start + length));
    return std::min(start, now + kMostLengths * length);
  }

 private:
  // Pacing begins above 20 small calls a second, and not for a burst of ten, so the odd ones among a bulk client's own
  // do not slow it.
  static constexpr std::chrono::milliseconds kCreditPerCall{50};
  static constexpr auto kCreditToPace = 10 * kCreditPerCall;
  static constexpr auto kMostCredit = 13 * kCreditPerCall;

  const int64_t bytes_per_second_;
  // Each small call moves this on a little, so it gets ahead of the clock only while they are frequent.
  std::atomic<Clock::time_point> small_calls_until_;
  std::atomic<Clock::time_point> booked_until_;
};

}  // namespace linalg
