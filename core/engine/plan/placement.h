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
};

// A device that is asked for gets every step. Otherwise each run of steps goes where it should finish first, transfers
// included.
DeviceSchedule Schedule(const Plan& plan, std::optional<Device> asked, const Resources& resources, CostModel& costs);

// Whether it fits is still to be checked with CheckFits().
absl::StatusOr<Placement> PlaceBy(DeviceSchedule schedule, const Plan& plan, const Resources& resources);

// As `preferred` says, unless only another schedule has the memory.
absl::StatusOr<Placement> PlaceWhereItFits(DeviceSchedule preferred, const Plan& plan, const Resources& resources,
                                           const Caller& caller);

// Whether it needs no resident tensor to be released first.
bool FitsNow(const absl::StatusOr<Placement>& placement, const Resources& resources, const Caller& caller);

// An error if the placement could never be admitted.
absl::Status CheckFits(const Placement& placement, const Resources& resources, const Caller& caller);

}  // namespace linalg
