#pragma once

#include <atomic>
#include <chrono>
#include <cmath>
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
  Phase(const Load& load, double seconds, std::optional<int64_t> count, Spacing spacing, Random random)
      : seconds_(count ? INFINITY : seconds), count_(count), callers_(load.callers) {
    if (!load.rate) return;
    const int64_t calls = count.value_or(std::llround(*load.rate * seconds));
    seconds_ = calls / *load.rate;
    arrivals_.emplace(spacing, calls, seconds_, random);
  }

  bool open_loop() const { return arrivals_.has_value(); }
  // Over which calls fall due. Infinite for a count in a closed loop.
  double seconds() const { return seconds_; }
  bool started() const { return started_; }
  // Valid once it has started.
  double Now() const { return Seconds(Clock::now() - start_).count(); }

  // For the thread that leads.
  void Start() {
    if (started_) return;
    start_ = Clock::now();
    started_ = true;
    started_.notify_all();
  }

  // Whether every caller has left, after waiting at most `patience` for that.
  bool AwaitCallers(double patience) {
    std::unique_lock lock(mutex_);
    return all_left_.wait_for(lock, Seconds(patience), [&] { return callers_ == 0; });
  }

  // Cancels the calls in flight, and lets no more begin.
  void Cancel() { cancel_.request_stop(); }
  Arrivals::Backlog Unsent() {
    const std::lock_guard lock(mutex_);
    return arrivals_ ? arrivals_->DueBy(Now()) : Arrivals::Backlog();
  }

  // For callers.
  void AwaitStart() const { started_.wait(false); }
  std::stop_token cancelled() const { return cancel_.get_token(); }
  // When the caller's next call is due, or nothing if there is none.
  std::optional<double> NextCall() {
    if (cancel_.stop_requested()) return std::nullopt;
    if (arrivals_) {
      const std::lock_guard lock(mutex_);
      return arrivals_->Next();
    }
    const double now = Now();
    return (count_ ? taken_++ < *count_ : now < seconds_) ? std::optional(now) : std::nullopt;
  }

  // False if `stop` came first.
  bool SleepUntil(double time, const std::stop_token& stop) const {
    if (Now() >= time) return true;
    thread_local std::mutex mutex;
    thread_local std::condition_variable_any never;
    std::unique_lock lock(mutex);
    never.wait_until(lock, stop, start_ + std::chrono::ceil<Clock::duration>(Seconds(time)), [] { return false; });
    return !stop.stop_requested();
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    if (--callers_ == 0) all_left_.notify_one();
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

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
