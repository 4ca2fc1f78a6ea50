// Chooses where a plan runs, and works out what it needs there.
#pragma once

#include <optional>
#include <vector>

#include "core/engine/admission/resources.h"
#include "core/engine/plan/memory_plan.h"
#include "core/engine/run/tiled_step.h"

namespace linalg {

struct Placement {
  DeviceSchedule schedule;
  std::vector<TiledStep> steps;
  MemoryPlan memory;
  CallSize size = CallSize::kLarge;
  bool is_named = false;  // The caller named the device.
};

// A device that is asked for gets every step. Otherwise each run of steps goes where it should finish first, transfers
// included, unless only another schedule has the memory. Whether it fits is still to be checked with CheckFits().
absl::StatusOr<Placement> Place(const Plan& plan, std::optional<Device> asked, const Resources& resources,
                                const Caller& caller, CostModel& costs);

// An error if the placement could never be admitted.
absl::Status CheckFits(const Placement& placement, const Resources& resources, const Caller& caller);

}  // namespace linalg
