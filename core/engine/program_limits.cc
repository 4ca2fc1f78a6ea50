#include "core/engine/program_limits.h"

#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::Status CheckCount(std::string_view what, size_t count, size_t limit) {
  if (count <= limit) return absl::OkStatus();
  return Error(Reason::kTooLarge, "a program may have {} {}, but this has {}", limit, what, count);
}

}  // namespace

absl::Status ProgramLimits::CheckRank(size_t rank) const {
  if (rank <= max_rank) return absl::OkStatus();
  return Error(Reason::kInvalidTensor, "a tensor may have {} axes (--max-rank), but this has {}", max_rank, rank);
}

absl::Status ProgramLimits::CheckCounts(size_t inputs, size_t steps, size_t outputs) const {
  LINALG_RETURN_IF_ERROR(CheckCount("inputs", inputs, kMaxInputs));
  LINALG_RETURN_IF_ERROR(CheckCount("steps (--max-steps)", steps, max_steps));
  return CheckCount("outputs", outputs, kMaxOutputs);
}

}  // namespace linalg
