#pragma once

#include <cstdint>
#include <string_view>

#include "core/backend/backend.h"

namespace linalg {

// Replaces the single-precision kernels of `operation`, which has one operand, by its double-precision ones between
// conversions. They take about `group_bytes` of converted items at a time. `table` must not move, and needs astype
// by the time they run.
void ComputeInDouble(KernelTable& table, std::string_view operation, int64_t group_bytes);

}  // namespace linalg
