// How the device is dealt to sparse solves and factorizations.
#pragma once

#include <cstdint>
#include <type_traits>

#include "absl/cleanup/cleanup.h"
#include "core/cuda/batches.h"
#include "core/cuda/device.h"
#include "core/cuda/sparse/launchers.h"
#include "core/cuda/sparse_solve/cooperative_launch_limiter.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/ops/sparse/sparse.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// The warps that one task should have.
struct Demand {
  int64_t least;  // While other tasks fill the device.
  int64_t most;   // When it is alone.
};

// The shared memory that a block takes besides what its launch asks for, the driver's included.
inline constexpr int64_t kBlockOverheadBytes = kBlockGroupSharedBytes + 1024;

// How many of a kernel's largest blocks a processor holds, if it has registers for `most`.
int BlocksThatFit(const Device& device, int most, int64_t shared_bytes_per_warp);

// A processor holds `blocks_per_processor` of the kernel's largest blocks.
BlockGroups FormBlockGroups(const Device& device, int blocks_per_processor, int64_t tasks, Demand demand,
                            Scratch& scratch);

// For a block group that runs `schedule`, and also passes over that many elements.
Demand DemandOf(WarpSchedule schedule, int64_t elements);

Factoring FactoringFor(const PatternInfo& pattern);

// For that many right-hand sides.
SubstitutionPlan PlanSubstitution(const Pattern& pattern, const TriangularSettings& settings, int64_t columns);

// The plan, for AddKernels(), of an operation that is one launch of block groups, or one for each slice.
template <auto kPlan, auto kLaunch>
class BlockGroupLaunch {
 public:
  BlockGroupLaunch(const KernelCall& call, Scratch& scratch, const Device& device, CooperativeLaunchLimiter& limiter)
      : call_(call), limiter_(limiter), work_(kPlan(call, scratch, device)) {}

  absl::Status Run(CudaStream& stream) const {
    Work work = work_;
    work.block_groups.stop = stream.stop_flag();
    work.block_groups.unfinished = stream.unfinished_flag();
    do {
      *work.block_groups.unfinished = 0;
      LINALG_RETURN_IF_ERROR(RunSlice(stream, work));
      work.block_groups.resumes = true;
    } while (*work.block_groups.unfinished != 0);
    return absl::OkStatus();
  }

 private:
  using Work = std::invoke_result_t<decltype(kPlan), const KernelCall&, Scratch&, const Device&>;

  absl::Status RunSlice(CudaStream& stream, const Work& work) const {
    LINALG_RETURN_IF_ERROR(limiter_.Enter(work.block_groups.room, call_));
    const absl::Cleanup leave = [&] { limiter_.Leave(work.block_groups.room); };
    LINALG_RETURN_IF_ERROR(Check(kLaunch(stream, work)));
    LINALG_RETURN_IF_ERROR(stream.Supervise(call_));
    return work.block_groups.slice_kilocycles == 0 ? absl::OkStatus() : stream.Wait();
  }

  const KernelCall& call_;
  CooperativeLaunchLimiter& limiter_;
  Work work_;
};

}  // namespace linalg::cuda
