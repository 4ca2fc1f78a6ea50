#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/kernels/conditioning.h"
#include "core/cuda/lane.h"

namespace linalg::cuda {

// A kernel for small matrices screens them as it writes `info`.
enum class Screen { kDone, kNeeded };

// The last stage of a solve or an inverse, which completes `info` as core/ops/conditioning.h decides. A broadcast
// matrix is checked once.
class SingularityCheck {
 public:
  SingularityCheck(int64_t count, const FactoredMatrices& matrices, Screen screen, Scratch& scratch);

  absl::Status Run(CudaLane& lane, const MatrixBatch& info) const;

 private:
  int64_t count_, distinct_;
  FactoredMatrices matrices_;
  Screen screen_;
  std::byte* memory_;
};

// An attribute of lu_solve and cholesky_solve that only a stage of another operation has, which checks for itself.
inline constexpr char kSkipsSingularityCheck[] = "skips_singularity_check";

}  // namespace linalg::cuda
