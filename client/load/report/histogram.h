#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace linalgd::load {

// Durations in seconds, in fixed memory. Quantiles from 50 ns to an hour are within 0.8%; the mean and the maximum are
// exact. All three are NaN while it is empty.
class Histogram {
 public:
  void Record(double seconds, int64_t times = 1) {
    constexpr double kLongest = (int64_t{1} << kRangeBits) - 1;
    const auto nanoseconds = static_cast<uint64_t>(std::clamp(seconds * 1e9, 0.0, kLongest));
    const int shift = std::max(static_cast<int>(std::bit_width(nanoseconds)) - kStepBits - 1, 0);
    buckets_[(shift << kStepBits) + (nanoseconds >> shift)] += times;
    count_ += times;
    sum_ += seconds * times;
    max_ = std::max(max_, seconds);
  }

  void Merge(const Histogram& other) {
    if (other.count_ == 0) return;
    for (size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    sum_ += other.sum_;
    max_ = std::max(max_, other.max_);
  }

  int64_t count() const { return count_; }
  double Mean() const { return count_ == 0 ? NAN : sum_ / count_; }
  double Max() const { return count_ == 0 ? NAN : max_; }
  // The least duration that `fraction` of all do not exceed.
  double Quantile(double fraction) const {
    // The small term keeps a product such as 0.07 * 100 from rounding up to the next rank.
    const int64_t rank = std::max<int64_t>(std::ceil(fraction * count_ - 1e-6), 1);
    if (rank >= count_) return Max();
    int bucket = 0;
    for (int64_t seen = buckets_[0]; seen < rank;) seen += buckets_[++bucket];
    const int shift = std::max((bucket >> kStepBits) - 1, 0);
    const double middle = std::ldexp(bucket - (shift << kStepBits) + 0.5, shift);
    return std::min(middle / 1e9, max_);
  }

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
