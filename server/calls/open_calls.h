#pragma once

#include <atomic>
#include <cstdint>

namespace linalg {

// Counts and caps the calls that hold a thread. Thread-safe, without locks.
//
// A call is running, or else ending: it has its answer, which gRPC has yet to send. Ending calls have a cap apart,
// because a caller can receive an answer and call again before the first call's thread has left.
class OpenCalls {
 public:
  // One call's part of the count, from a successful Take() until this is destroyed.
  class Place {
   public:
    explicit Place(OpenCalls& calls) : calls_(calls) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { MoveTo(nullptr); }

    bool Take() {
      if (calls_.ending_ > calls_.limit_ + kLeeway) return false;
      for (int64_t running = calls_.running_; running < calls_.limit_;) {
        if (!calls_.running_.compare_exchange_weak(running, running + 1)) continue;
        count_ = &calls_.running_;
        return true;
      }
      return false;
    }

    void BeginEnding() {
      if (count_ != nullptr) MoveTo(&calls_.ending_);
    }

   private:
    void MoveTo(std::atomic<int64_t>* count) {
      if (count != nullptr) ++*count;
      if (count_ != nullptr) --*count_;
      count_ = count;
    }

    OpenCalls& calls_;
    std::atomic<int64_t>* count_ = nullptr;
  };

  explicit OpenCalls(int64_t limit) : limit_(limit) {}

  int64_t limit() const { return limit_; }

  int64_t size() const {
    const int64_t running = running_;  // First, so that a call which moves meanwhile is not missed.
    return running + ending_;
  }

 private:
  static constexpr int64_t kLeeway = 64;  // For a low limit and a busy machine.

  const int64_t limit_;
  std::atomic<int64_t> running_ = 0;
  std::atomic<int64_t> ending_ = 0;
};

}  // namespace linalg
