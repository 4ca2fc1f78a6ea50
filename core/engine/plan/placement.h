// Chooses where a plan runs, and works out what it needs there.
#pragma once

#include <optional>
#include <vector>

#include "core/engine/admission/resources.h"
#include "core/engine/plan/cost_model.h"
#include "core/engine/plan/plan.h"
#include "core/engine/run/tiled_step.h"

namespace linalg {

struct Placement {
  Device device = Device::kCpu;
  CallSize size = CallSize::kLarge;
  std::vector<TiledStep> steps;
  int64_t scratch_bytes = 0;

  int64_t host_bytes = 0;    // While it runs.
  int64_t device_bytes = 0;  // While it runs.
  int64_t kept_bytes = 0;    // Afterwards, on `device`.

  std::optional<Work> work;  // If the cost model was asked, and so should be told how long it took.
};

// With no device asked for: the GPU if the plan keeps a large tensor, since later calls will want it there, and
// otherwise whichever should finish first, transfers included. If the plan fits only the other, it goes there. Whether
// it fits is still to be checked with CheckFits().
absl::StatusOr<Placement> Place(const Plan& plan, std::optional<Device> asked, const Resources& resources,
                                CostModel& costs);

// An error if the placement could never be admitted.
absl::Status CheckFits(const Placement& placement, const Resources& resources);

}  // namespace linalg
