#pragma once

#include <functional>
#include <optional>

namespace linalgd::load {

enum class Trial { kPassed, kFailed, kAbandoned };

// The highest rate from `floor` to `ceiling` that passes, to within 5%, or nothing if none does. It halves from the
// ceiling and then bisects. An abandoned trial ends the search with the best so far.
std::optional<double> HighestPassingRate(double floor, double ceiling, const std::function<Trial(double)>& attempt);

}  // namespace linalgd::load
