#pragma once

#include <string>

#include "client/load/results.h"

namespace linalgd::load {

// An SVG element that plots latency against throughput, with a point for each step. The page styles its classes: grid,
// note, p50, p99 and p999. Empty if no step has a latency.
std::string LatencyChart(const Results& results);

}  // namespace linalgd::load
