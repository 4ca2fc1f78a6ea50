#pragma once

#include <cstddef>

#include "core/tensor/shape.h"

namespace linalg {

inline constexpr size_t kMaxSteps = 1024;
inline constexpr size_t kMaxInputs = 1024;
inline constexpr size_t kMaxOutputs = 1024;

// What a program may look like, whatever its cost. The defaults are ceilings, which an operator may only lower.
struct ProgramLimits {
  absl::Status CheckRank(size_t rank) const;
  absl::Status CheckCounts(size_t inputs, size_t steps, size_t outputs) const;

  size_t max_rank = kMaxRank;
  size_t max_steps = kMaxSteps;
};

}  // namespace linalg
