#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>

#include "client/load/report/results.h"
#include "client/load/workload.h"

namespace linalgd::load {

// Is given what a step has measured so far, a few times a second.
using Progress = std::function<void(const StepResult&)>;

// Warms up, measures one load for the settings' duration or count, and checks a sample of the answers. An interrupt
// ends it early, with what was measured.
absl::StatusOr<StepResult> RunStep(const Load& load, std::span<const std::unique_ptr<Workload>> workloads,
                                   const Settings& settings, const std::stop_token& interrupt,
                                   const Progress& progress);

}  // namespace linalgd::load
