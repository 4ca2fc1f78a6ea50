#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "client/load/arrivals.h"
#include "client/load/report/results.h"

namespace linalgd::load {

// The warm-up or the measured part of a step: tells callers when to call, and when to stop. Times are seconds from its
// start. Thread-safe.
class Phase {
 public:
  // It lasts for `count` calls if that is given, and otherwise for `seconds`.
  Phase(const Load& load, double seconds, std::optional<int64_t> count, Spacing spacing, Random random);

  bool open_loop() const { return arrivals_.has_value(); }
  // Over which calls fall due. Infinite for a count in a closed loop.
  double seconds() const { return seconds_; }
  bool started() const { return started_; }
  // Valid once it has started.
  double Now() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // For the thread that leads.
  void Start();
  // Whether every caller has left, after waiting at most `patience` for that.
  bool AwaitCallers(double patience);
  // Cancels the calls in flight, and lets no more begin.
  void Cancel();
  Arrivals::Backlog Unsent();

  // For callers.
  void AwaitStart() const { started_.wait(false); }
  std::stop_token cancelled() const { return cancel_.get_token(); }
  // When the caller's next call is due, or nothing if there is none.
  std::optional<double> NextCall();
  // False if `stop` came first.
  bool SleepUntil(double time, const std::stop_token& stop) const;
  void Leave();

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_;
  std::optional<int64_t> count_;
  std::atomic<int64_t> taken_ = 0;
  Clock::time_point start_;
  std::atomic<bool> started_ = false;
  std::stop_source cancel_;

  std::mutex mutex_;
  std::optional<Arrivals> arrivals_;
  int callers_;
  std::condition_variable all_left_;
};

}  // namespace linalgd::load
