#pragma once

#include <memory>
#include <vector>

#include "core/engine/plan/placement.h"

namespace linalg {

// By output of the plan; set if it is kept. None is in the resident store yet.
using KeptTensors = std::vector<std::shared_ptr<ResidentTensor>>;

// Reserves the placement's memory, waiting if need be; gathers the inputs; does each run on a stream of its device; and
// delivers the outputs. `outcome` has one for each of the plan's, and gets their data and the timing. `costs` is told
// how long the runs took. All that the call holds is free again on return, except for the memory of its outputs.
// `is_repeatable` is as in KernelCall.
absl::StatusOr<KeptTensors> Execute(const Plan& plan, const Placement& placement, bool is_repeatable,
                                    const Resources& resources, const Caller& caller, CostModel& costs,
                                    Outcome& outcome);

}  // namespace linalg
