#pragma once

#include <span>

#include "core/engine/plan/plan.h"

namespace linalg {

// What some steps take on any device.
struct Effort {
  double flops = 0;
  double spare_flops = 0;    // See Binding::spare_item_flops.
  double touched_bytes = 0;  // Read or written, counting an element as often as strides repeat it.
};

Effort EffortOf(std::span<const PlannedStep> steps);

}  // namespace linalg
