#pragma once

#include <atomic>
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
    Watch(Watchdog& watchdog, std::function<void()> cancel);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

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
  explicit Watchdog(std::chrono::seconds patience);

  std::chrono::seconds patience() const { return patience_; }

 private:
  void Patrol(const std::stop_token& stop);

  const std::chrono::seconds patience_;
  std::mutex mutex_;
  std::list<Watch*> watches_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace linalg
