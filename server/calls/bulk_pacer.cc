#include "server/calls/bulk_pacer.h"

#include <algorithm>

namespace linalg {
namespace {

// Pacing begins above 20 small calls a second, and not for a burst of ten, so the odd ones among a bulk client's own do
// not slow it.
constexpr std::chrono::milliseconds kCreditPerCall{50};
constexpr auto kCreditToPace = 10 * kCreditPerCall;
constexpr auto kMostCredit = 13 * kCreditPerCall;

}  // namespace

void BulkPacer::NoteSmallCall(Clock::time_point now) {
  const Clock::time_point until = small_calls_until_.load(std::memory_order_relaxed);
  // Most calls of a busy daemon only read, and an update that is lost to another changes little.
  if (until + kCreditPerCall > now + kMostCredit) return;
  small_calls_until_.store(std::max(until, now) + kCreditPerCall, std::memory_order_relaxed);
}

Clock::time_point BulkPacer::Book(int64_t bytes, Clock::time_point now) {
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

}  // namespace linalg
