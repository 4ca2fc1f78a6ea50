#pragma once

#include <array>
#include <cstdint>

namespace linalgd::load {

// Durations in seconds, in fixed memory. Quantiles from 50 ns to an hour are within 0.8%; the mean and the maximum are
// exact. All three are NaN while it is empty.
class Histogram {
 public:
  void Record(double seconds, int64_t times = 1);
  void Merge(const Histogram& other);

  int64_t count() const { return count_; }
  double Mean() const;
  double Max() const;
  // The least duration that `fraction` of all do not exceed.
  double Quantile(double fraction) const;

 private:
  // Each doubling of the nanoseconds is cut into 64 equal buckets.
  static constexpr int kStepBits = 6;
  static constexpr int kRangeBits = 42;

  std::array<int64_t, (kRangeBits - kStepBits + 1) << kStepBits> buckets_{};
  int64_t count_ = 0;
  double sum_ = 0;
  double max_ = 0;
};

}  // namespace linalgd::load
