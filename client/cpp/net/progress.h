#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace linalgd::internal {

// Counts the steps of a call, or of a part of one that may have to start over. Steps that only repeat those of a failed
// attempt do not count for the whole call, or it could retry for ever. Note() and count() are thread-safe.
class Progress {
 public:
  explicit Progress(Progress* whole = nullptr) : whole_(whole) {}

  void Note() {
    ++count_;
    if (++steps_ > furthest_ && whole_ != nullptr) whole_->Note();
  }
  // Grows with every step of this part, and with the whole call's.
  int64_t count() const { return count_ + (whole_ != nullptr ? whole_->count() : 0); }

  // The steps since the last Settle() are lost.
  void StartOver() { furthest_ = std::max(furthest_, steps_.exchange(0)); }
  // The steps so far are done for good.
  void Settle() { steps_ = furthest_ = 0; }

 private:
  Progress* const whole_;
  std::atomic<int64_t> count_ = 0;
  std::atomic<int64_t> steps_ = 0;  // Of this attempt.
  int64_t furthest_ = 0;            // Of any earlier one.
};

}  // namespace linalgd::internal
