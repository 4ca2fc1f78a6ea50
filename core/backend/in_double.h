#pragma once

#include <cstdint>

#include "core/backend/backend.h"
#include "core/ops/operation.h"

namespace linalg {

// Replaces the single-precision kernels of `operation`, which has one operand, by its double-precision ones between
// conversions. They take about `group_bytes` of converted items at a time. `table` has astype already, and must not
// move.
void ComputeInDouble(KernelTable& table, const Operation& operation, int64_t group_bytes);

}  // namespace linalg
