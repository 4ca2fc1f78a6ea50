#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "core/engine/caller.h"

namespace linalg {

// Cancels the calls that have waited too long for their caller to send or to read. Thread-safe.
class Watchdog {
 public:
  // Of one call.
  class Watch {
   public:
    // `cancel` is called on the watchdog's thread, and never once this is destroyed.
    Watch(Watchdog& watchdog, std::function<void()> cancel) : watchdog_(watchdog), cancel_(std::move(cancel)) {
      const std::lock_guard lock(watchdog_.mutex_);
      place_ = watchdog_.watches_.insert(watchdog_.watches_.end(), this);
    }

    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    ~Watch() {
      const std::lock_guard lock(watchdog_.mutex_);
      watchdog_.watches_.erase(place_);
    }

    void BeginWaiting() { waiting_since_ = Clock::now(); }
    void EndWaiting() { waiting_since_ = Clock::time_point::max(); }
    bool stalled() const { return stalled_; }

   private:
    friend class Watchdog;

    Watchdog& watchdog_;
    const std::function<void()> cancel_;
    std::list<Watch*>::iterator place_;
    std::atomic<Clock::time_point> waiting_since_ = Clock::time_point::max();
    std::atomic<bool> stalled_ = false;
  };

  // A patience of 0 cancels nothing.
  explicit Watchdog(std::chrono::seconds patience) : patience_(patience) {
    if (patience.count() > 0) thread_ = std::jthread([this](const std::stop_token& stop) { Patrol(stop); });
  }

  std::chrono::seconds patience() const { return patience_; }

 private:
  void Patrol(const std::stop_token& stop) {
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

  const std::chrono::seconds patience_;
  std::mutex mutex_;
  std::list<Watch*> watches_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace linalg
