#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

namespace linalgd::load {

// The highest rate from `floor` to `ceiling` that passes, to within 5%, or nothing if none does. It halves from the
// ceiling and then bisects.
inline std::optional<double> HighestPassingRate(double floor, double ceiling,
                                                const std::function<bool(double)>& passes) {
  constexpr double kPrecision = 1.05;
  std::optional<double> passed;
  double failed = ceiling;
  for (double rate = ceiling;; rate = passed ? std::sqrt(*passed * failed) : std::max(rate / 2, floor)) {
    if (passes(rate)) {
      passed = rate;
    } else {
      failed = rate;
    }
    if (passed ? failed <= *passed * kPrecision : rate <= floor) return passed;
  }
}

}  // namespace linalgd::load
