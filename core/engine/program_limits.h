#pragma once

#include <cstddef>

#include "core/tensor/error.h"
#include "core/tensor/shape.h"

namespace linalg {

inline constexpr size_t kMaxSteps = 1024;
inline constexpr size_t kMaxInputs = 1024;
inline constexpr size_t kMaxOutputs = 1024;

// The most that a program's request, plan and placement take while it waits or runs, with tensors of the highest rank.
// A repeat of an operand counts as an input.
inline int64_t PlanBytes(size_t inputs, size_t steps, size_t outputs) {
  return static_cast<int64_t>((12 * steps + 2 * (inputs + outputs)) << 10);
}

// What a program may look like, whatever its cost. The defaults are ceilings, which an operator may only lower.
struct ProgramLimits {
  absl::Status CheckRank(size_t rank) const {
    if (rank <= max_rank) return absl::OkStatus();
    return Error(Reason::kInvalidTensor, "a tensor may have {} axes (--max-rank), but this has {}", max_rank, rank);
  }

  absl::Status CheckCounts(size_t inputs, size_t steps, size_t outputs) const {
    const auto refuse = [](std::string_view what, size_t count, size_t limit) {
      return Error(Reason::kTooLarge, "a program may have {} {}, but this has {}", limit, what, count);
    };
    if (inputs > kMaxInputs) return refuse("inputs", inputs, kMaxInputs);
    if (steps > max_steps) return refuse("steps (--max-steps)", steps, max_steps);
    return outputs > kMaxOutputs ? refuse("outputs", outputs, kMaxOutputs) : absl::OkStatus();
  }

  size_t max_rank = kMaxRank;
  size_t max_steps = kMaxSteps;
};

}  // namespace linalg
