// eig and eigvals.
#include <algorithm>
#include <optional>
#include <vector>

#include "core/cuda/cusolver/plans.h"
#include "core/cuda/eig/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

class Eig {
 public:
  Eig(const KernelCall& call, Scratch& scratch, const Device& device, Solvers& solvers)
      : call_(call), problems_(EigProblems::Of(call.operands[0], call.results)), n_(problems_.a.rows) {
    const bool fits =
        n_ <= tuning::kLargestBlockEigOrder && EigWorkBytes(problems_) + kEigBlockSharedBytes <= device.shared_bytes();
    piece_ = std::min(call.count, device.processors() * (fits ? tuning::EigItemsPerProcessor(n_) : 2));
    if (fits) return;
    if (n_ > tuning::kLargestBlockEigOrder || call.count < tuning::FewestBlockEigItems(n_)) {
      vendor_.emplace(call, scratch, solvers);
      piece_ = 1;
    }
    states_ = {.progress = scratch.Take<std::byte>(piece_ * EigStates::kProgressBytes),
               .work = scratch.Take<std::byte>(piece_ * EigWorkBytes(problems_)),
               .steps = static_cast<int>(tuning::kEigLaunchSteps / n_)};
  }

  absl::Status Run(CudaStream& stream) const {
    std::vector<int32_t> remains;
    if (vendor_) {
      LINALG_ASSIGN_OR_RETURN(remains, vendor_->Run(stream));
    }
    for (int64_t first = 0; first < call_.count; first += piece_) {
      if (vendor_ && remains[first] == 0) continue;
      if (first > 0) LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
      LINALG_RETURN_IF_ERROR(RunPiece(stream, std::min(piece_, call_.count - first),
                                      {ItemsFrom(problems_.a, first), ItemsFrom(problems_.w, first),
                                       ItemsFrom(problems_.v, first), ItemsFrom(problems_.info, first)}));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status RunPiece(CudaStream& stream, int64_t count, const EigProblems& problems) const {
    if (n_ <= tuning::kLargestWarpEigOrder) return Check(LaunchEigInWarps(stream, count, problems));
    if (states_.work == nullptr) return Check(LaunchEigInBlocks(stream, count, problems, {}));
    EigStates states = states_;
    states.unfinished = stream.unfinished_flag();
    LINALG_RETURN_IF_ERROR(Check(cudaMemsetAsync(states.progress, 0, count * EigStates::kProgressBytes, stream)));
    while (true) {
      *states.unfinished = 0;
      LINALG_RETURN_IF_ERROR(Check(LaunchEigInBlocks(stream, count, problems, states)));
      LINALG_RETURN_IF_ERROR(stream.Wait());
      if (*states.unfinished == 0) return absl::OkStatus();
      LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
    }
  }

  const KernelCall& call_;
  EigProblems problems_;
  int64_t n_;
  int64_t piece_ = 0;  // The items of one launch.
  EigStates states_;
  std::optional<VendorEig> vendor_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<Eig>("eig", registry.device, registry.solvers);
  registry.Add<Eig>("eigvals", registry.device, registry.solvers);
});

}  // namespace
}  // namespace linalg::cuda
