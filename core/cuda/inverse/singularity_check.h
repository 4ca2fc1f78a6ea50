#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/inverse/conditioning.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// The last stage of a solve or an inverse, which completes `info` as core/ops/solvers/conditioning.h decides. A
// broadcast matrix is checked once.
class SingularityCheck {
 public:
  SingularityCheck(int64_t count, const FactoredMatrices& matrices, Screen screen, Scratch& scratch)
      : count_(count),
        distinct_(DistinctItems(matrices.any(), count)),
        matrices_(matrices),
        screen_(screen),
        memory_(scratch.Take<std::byte>(ConditioningBytes(distinct_, matrices))) {
    if (distinct_ != count_) matrices_.solutions_per_matrix = count_;
  }

  absl::Status Run(CudaStream& stream, const MatrixBatch& info) const {
    if (matrices_.any().rows == 0) return absl::OkStatus();
    LINALG_RETURN_IF_ERROR(Check(
        LaunchSingularityCheck(stream, stream.device().processors(), distinct_, matrices_, screen_, info, memory_)));
    if (distinct_ == count_) return absl::OkStatus();
    return Check(LaunchCopy(stream, count_ - 1, Repeated(info, 0), ItemsFrom(info, 1)));
  }

 private:
  int64_t count_, distinct_;
  FactoredMatrices matrices_;
  Screen screen_;
  std::byte* memory_;
};

// Of lu_solve or cholesky_solve. As a stage of another operation, which checks for itself, they get an `info` that is
// only scratch and is marked absent.
inline bool ChecksSingularity(const KernelCall& call) { return call.results[1].present; }

}  // namespace linalg::cuda
