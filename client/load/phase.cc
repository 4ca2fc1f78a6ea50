#include "client/load/phase.h"

#include <cmath>

namespace linalgd::load {

using Seconds = std::chrono::duration<double>;

Phase::Phase(const Load& load, double seconds, std::optional<int64_t> count, Spacing spacing, Random random)
    : seconds_(count ? INFINITY : seconds), count_(count), callers_(load.callers) {
  if (!load.rate) return;
  const int64_t calls = count.value_or(std::llround(*load.rate * seconds));
  seconds_ = calls / *load.rate;
  arrivals_.emplace(spacing, calls, seconds_, random);
}

void Phase::Start() {
  if (started_) return;
  start_ = Clock::now();
  started_ = true;
  started_.notify_all();
}

bool Phase::AwaitCallers(double patience) {
  std::unique_lock lock(mutex_);
  return all_left_.wait_for(lock, Seconds(patience), [&] { return callers_ == 0; });
}

void Phase::Cancel() { cancel_.request_stop(); }

Arrivals::Backlog Phase::Unsent() {
  const std::lock_guard lock(mutex_);
  return arrivals_ ? arrivals_->DueBy(Now()) : Arrivals::Backlog();
}

std::optional<double> Phase::NextCall() {
  if (cancel_.stop_requested()) return std::nullopt;
  if (arrivals_) {
    const std::lock_guard lock(mutex_);
    return arrivals_->Next();
  }
  const double now = Now();
  return (count_ ? taken_++ < *count_ : now < seconds_) ? std::optional(now) : std::nullopt;
}

bool Phase::SleepUntil(double time, const std::stop_token& stop) const {
  if (Now() >= time) return true;
  thread_local std::mutex mutex;
  thread_local std::condition_variable_any never;
  std::unique_lock lock(mutex);
  never.wait_until(lock, stop, start_ + std::chrono::ceil<Clock::duration>(Seconds(time)), [] { return false; });
  return !stop.stop_requested();
}

void Phase::Leave() {
  const std::lock_guard lock(mutex_);
  if (--callers_ == 0) all_left_.notify_one();
}

}  // namespace linalgd::load
