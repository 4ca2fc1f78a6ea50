// Each function gives a sentence for each threshold that the figures miss.
#pragma once

#include <string>
#include <vector>

#include "client/load/report/results.h"

namespace linalgd::load {

// Latency and errors.
std::vector<std::string> MissedCeilings(const Thresholds& thresholds, const Figures& figures);

// Throughput.
std::vector<std::string> MissedFloors(const Thresholds& thresholds, const Figures& figures);

}  // namespace linalgd::load
