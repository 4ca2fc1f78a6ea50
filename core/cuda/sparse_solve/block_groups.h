// How the device is dealt to sparse solves and factorizations.
#pragma once

#include <cstdint>
#include <type_traits>

#include "absl/cleanup/cleanup.h"
#include "core/cuda/batches.h"
#include "core/cuda/device.h"
#include "core/cuda/sparse/launchers.h"
#include "core/cuda/stream.h"
#include "core/cuda/status.h"
#include "core/cuda/sparse_solve/cooperative_launch_limiter.h"
#include "core/ops/sparse/sparse.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// The warps that one task should have.
struct Demand {
  int64_t least;  // While other tasks fill the device.
  int64_t most;   // When it is alone.
};

// The shared memory that a block takes besides what its launch asks for, the driver's included.
inline constexpr int64_t kBlockOverheadBytes = kTeamSharedBytes + 1024;

// How many of a kernel's largest blocks a processor holds, if it has registers for `most`.
int BlocksThatFit(const Device& device, int most, int64_t shared_bytes_per_warp);

// A processor holds `blocks_per_processor` of the kernel's largest blocks.
Teams FormTeams(const Device& device, int blocks_per_processor, int64_t tasks, Demand demand, Scratch& scratch);

// For a team that runs `flow`, and also passes over that many elements.
Demand DemandOf(Flow flow, int64_t elements);

Factoring FactoringFor(const PatternInfo& pattern);

// For that many right-hand sides.
Sweep SweepFor(const Pattern& pattern, const TriangularSettings& settings, int64_t columns);

// The plan, for AddKernels(), of an operation that is one launch of teams, or one for each slice.
template <auto kPlan, auto kLaunch>
class TeamLaunch {
 public:
  TeamLaunch(const KernelCall& call, Scratch& scratch, const Device& device, TeamRoom& room)
      : call_(call), room_(room), work_(kPlan(call, scratch, device)) {}

  absl::Status Run(CudaLane& lane) const {
    Work work = work_;
    work.teams.stop = lane.stop_flag();
    work.teams.unfinished = lane.unfinished_flag();
    do {
      *work.teams.unfinished = 0;
      LINALG_RETURN_IF_ERROR(RunSlice(lane, work));
      work.teams.resumes = true;
    } while (*work.teams.unfinished != 0);
    return absl::OkStatus();
  }

 private:
  using Work = std::invoke_result_t<decltype(kPlan), const KernelCall&, Scratch&, const Device&>;

  absl::Status RunSlice(CudaLane& lane, const Work& work) const {
    LINALG_RETURN_IF_ERROR(room_.Enter(work.teams.room, call_));
    const absl::Cleanup leave = [&] { room_.Leave(work.teams.room); };
    LINALG_RETURN_IF_ERROR(Check(kLaunch(lane.stream(), work)));
    LINALG_RETURN_IF_ERROR(lane.Supervise(call_));
    return work.teams.slice_kilocycles == 0 ? absl::OkStatus() : lane.Wait();
  }

  const KernelCall& call_;
  TeamRoom& room_;
  Work work_;
};

}  // namespace linalg::cuda
