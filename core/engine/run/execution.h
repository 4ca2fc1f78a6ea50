#pragma once

#include <memory>
#include <vector>

#include "core/engine/plan/placement.h"

namespace linalg {

// What a plan produced. Nothing is in the resident store yet.
struct Executed {
  // One of each for every output of the plan, set if it is returned or kept.
  std::vector<Buffer> returned;
  std::vector<std::shared_ptr<ResidentTensor>> kept;
  Timing timing;
};

// Reserves the placement's memory, waiting if need be; gathers the inputs; does each run on a stream of its device; and
// delivers the outputs. `costs` is told how long the runs took. All that the call holds is free again on return, except
// for the memory of what it returns.
absl::StatusOr<Executed> Execute(const Plan& plan, const Placement& placement, const Resources& resources,
                                 const Caller& caller, CostModel& costs);

// Copies `source`, which holds the bytes of `range`, into those of them that `tensor` still lacks. The stream is one
// whose device can reach both.
absl::Status WriteOnce(DeviceStream& stream, const std::byte* source, ResidentTensor& tensor, Range range);

}  // namespace linalg
