#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/verify/inputs/random.h"

namespace linalgd::load {

using linalg::verify::Random;

enum class Spacing { kPoisson, kConstant };

// When the calls of an open loop are due: `count` rising times from 0 to `seconds`. Poisson times are those of a
// Poisson process that has exactly `count` events, so the rate is exact and the calls never sent can be counted.
class Arrivals {
 public:
  Arrivals(Spacing spacing, int64_t count, double seconds, Random random)
      : spacing_(spacing), count_(count), seconds_(seconds), random_(random) {}

  // Nothing after the last.
  std::optional<double> Next() {
    if (given_ == count_) return std::nullopt;
    if (spacing_ == Spacing::kConstant) {
      latest_ = seconds_ * given_ / count_;
    } else {
      // The earliest of the remaining times, each of which is uniform over what is left.
      latest_ -= (seconds_ - latest_) * std::expm1(std::log1p(-random_.Fraction()) / (count_ - given_));
    }
    ++given_;
    return latest_;
  }

  // Calls that Next has not given yet, taken to be evenly spaced.
  struct Backlog {
    int64_t count = 0;
    double first = 0;
    double last = 0;
  };
  // Those due by `now`. It takes no longer for billions than for one.
  Backlog DueBy(double now) const {
    const int64_t left = count_ - given_;
    const double gap = (seconds_ - latest_) / (left + 1);
    const int64_t due = now >= seconds_ ? left : std::clamp<int64_t>((now - latest_) / gap, 0, left);
    return {.count = due, .first = latest_ + gap, .last = latest_ + gap * due};
  }

 private:
  Spacing spacing_;
  int64_t count_;
  double seconds_;
  Random random_;
  int64_t given_ = 0;
  double latest_ = 0;
};

}  // namespace linalgd::load
