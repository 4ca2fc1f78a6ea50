#include "server/calls/watchdog.h"

#include <condition_variable>

namespace linalg {

Watchdog::Watch::Watch(Watchdog& watchdog, std::function<void()> cancel)
    : watchdog_(watchdog), cancel_(std::move(cancel)) {
  const std::lock_guard lock(watchdog_.mutex_);
  place_ = watchdog_.watches_.insert(watchdog_.watches_.end(), this);
}

Watchdog::Watch::~Watch() {
  const std::lock_guard lock(watchdog_.mutex_);
  watchdog_.watches_.erase(place_);
}

Watchdog::Watchdog(std::chrono::seconds patience) : patience_(patience) {
  if (patience.count() > 0) thread_ = std::jthread([this](const std::stop_token& stop) { Patrol(stop); });
}

void Watchdog::Patrol(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kInterval{500};
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    const Clock::time_point overdue = Clock::now() - patience_;
    for (Watch* watch : watches_) {
      if (watch->waiting_since_.load() < overdue && !watch->stalled_.exchange(true)) watch->cancel_();
    }
  }
}

}  // namespace linalg
