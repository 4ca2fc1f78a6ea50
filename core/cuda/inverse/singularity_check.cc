#include "core/cuda/inverse/singularity_check.h"

#include "core/cuda/array/launchers.h"
#include "core/cuda/status.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

SingularityCheck::SingularityCheck(int64_t count, const FactoredMatrices& matrices, Screen screen, Scratch& scratch)
    : count_(count),
      distinct_(DistinctItems(matrices.any(), count)),
      matrices_(matrices),
      screen_(screen),
      memory_(scratch.Take<std::byte>(ConditioningBytes(distinct_, matrices))) {
  if (distinct_ != count_) matrices_.solutions_per_matrix = count_;
}

absl::Status SingularityCheck::Run(CudaStream& stream, const MatrixBatch& info) const {
  if (matrices_.any().rows == 0) return absl::OkStatus();
  if (screen_ != Screen::kDone) {
    LINALG_RETURN_IF_ERROR(Check(LaunchScreenPivots(stream, distinct_, matrices_, screen_, info, memory_)));
  }
  LINALG_RETURN_IF_ERROR(Check(LaunchConfirmSingular(stream, distinct_, matrices_, info, memory_)));
  if (distinct_ == count_) return absl::OkStatus();
  MatrixBatch first = info;
  first.item_stride = 0;
  return Check(LaunchCopy(stream, count_ - 1, first, ItemsFrom(info, 1)));
}

}  // namespace linalg::cuda
