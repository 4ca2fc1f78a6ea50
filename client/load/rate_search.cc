#include "client/load/rate_search.h"

#include <algorithm>
#include <cmath>

namespace linalgd::load {

std::optional<double> HighestPassingRate(double floor, double ceiling, const std::function<Trial(double)>& attempt) {
  constexpr double kPrecision = 1.05;
  std::optional<double> passed;
  double failed = ceiling;
  for (double rate = ceiling;; rate = passed ? std::sqrt(*passed * failed) : std::max(rate / 2, floor)) {
    const Trial trial = attempt(rate);
    if (trial == Trial::kAbandoned) return passed;
    if (trial == Trial::kPassed) {
      passed = rate;
    } else {
      failed = rate;
    }
    if (passed ? failed <= *passed * kPrecision : rate <= floor) return passed;
  }
}

}  // namespace linalgd::load
