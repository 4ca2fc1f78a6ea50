#include "client/load/arrivals.h"

#include <algorithm>
#include <cmath>

namespace linalgd::load {

std::optional<double> Arrivals::Next() {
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

Arrivals::Backlog Arrivals::DueBy(double now) const {
  const int64_t left = count_ - given_;
  const double gap = (seconds_ - latest_) / (left + 1);
  const int64_t due = now >= seconds_ ? left : std::clamp<int64_t>((now - latest_) / gap, 0, left);
  return {.count = due, .first = latest_ + gap, .last = latest_ + gap * due};
}

}  // namespace linalgd::load
