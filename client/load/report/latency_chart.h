#pragma once

#include <string>

#include "client/load/report/results.h"

namespace linalgd::load {

// An SVG element that plots latency against throughput, with a point for each step. The page styles its classes: grid,
// note, limit, p50, p99 and p999. It is laid out for `width` pixels. Empty if no step has a latency.
std::string LatencyChart(const Results& results, double width);

}  // namespace linalgd::load
