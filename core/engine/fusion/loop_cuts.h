#pragma once

#include <vector>

#include "core/engine/plan/plan.h"

namespace linalg {

// By step: whether a round of an unrolled loop starts there. Groups that end at those places are alike, so they share
// one kernel. A round is one or more repeats of the body, and starts where the fewest bytes are passed on.
std::vector<bool> FindLoopCuts(const Plan& plan, const Dataflow& dataflow);

}  // namespace linalg
