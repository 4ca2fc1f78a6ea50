#include "core/cuda/factorization.h"

#include <algorithm>

#include "core/cuda/kernels/launchers.h"
#include "core/cuda/status.h"
#include "core/cuda/tuning.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

std::optional<int64_t> WorkspaceSizer::FactorBytes(DType dtype, int64_t rows, int64_t cols) {
  device_.MakeCurrent().IgnoreError();  // The call that follows reports a lost device.
  const std::lock_guard lock(mutex_);
  return solver_.FactorWorkspaceBytes(dtype, rows, cols);
}

absl::Status JudgeFactors(CudaLane& lane, int64_t count, const MatrixBatch& lu, const MatrixBatch& verdicts) {
  LINALG_RETURN_IF_ERROR(Check(cudaMemsetAsync(verdicts.data, 0, count * sizeof(int32_t), lane.stream())));
  return Check(LaunchInspectFactors(lane.stream(), count, lu, verdicts.item<int32_t>(0)));
}

Factorization::Factorization(const KernelCall& call, Scratch& scratch, WorkspaceSizer& sizer,
                             const MatrixBatch* preferred)
    : call_(call), a_(call.operands[0]), count_(DistinctItems(a_, call.count)) {
  const int64_t order = std::min(a_.rows, a_.cols);
  const bool fits_block = order > 0 && BlockedLuFits(a_, sizer.device().shared_bytes());
  const bool few = count_ <= order / tuning::kLoopedFactorRatio &&
                   (!fits_block || count_ <= order / tuning::kLoopedRatherThanBlockedRatio);
  const std::optional<int64_t> workspace_bytes = few ? sizer.FactorBytes(a_.dtype, a_.rows, a_.cols) : std::nullopt;
  if (workspace_bytes) {
    way_ = Way::kLooped;
    workspace_ = scratch.Take<std::byte>(*workspace_bytes);
  } else if (fits_block) {
    way_ = Way::kBlocked;
  } else if (order > 0 && a_.rows == a_.cols && VendorCanFactor(order, order)) {
    way_ = Way::kBatched;
    pointers_ = scratch.Take<void*>(Blas::PointersFor(count_));
  }
  if (way_ == Way::kLooped || way_ == Way::kBatched) vendor_statuses_ = scratch.Take<int32_t>(count_);

  const bool row_major = way_ == Way::kBlocked;
  if (preferred != nullptr && count_ == call.count &&
      IsDenseColumnMajor(row_major ? preferred->Transposed() : *preferred)) {
    factors_.lu = *preferred;
  } else {
    factors_.lu = row_major ? scratch.TakeMatrices(a_.dtype, count_, a_.cols, a_.rows).Transposed()
                            : scratch.TakeMatrices(a_.dtype, count_, a_.rows, a_.cols);
  }
  factors_.pivots = scratch.TakeMatrices(DType::kInt32, count_, order, 1);
  factors_.verdicts = scratch.TakeMatrices(DType::kInt32, count_, 1, 1);
}

absl::Status Factorization::Run(CudaLane& lane) const {
  if (way_ == Way::kCareful) return FactorCarefully(lane, nullptr);
  LINALG_RETURN_IF_ERROR(way_ == Way::kBlocked ? FactorInBlocks(lane) : FactorByVendor(lane));
  LINALG_ASSIGN_OR_RETURN(const auto suspect, lane.FindIndexFault(factors_.verdicts, count_, 0, 0));
  return suspect ? FactorCarefully(lane, factors_.verdicts.item<int32_t>(0)) : absl::OkStatus();
}

absl::Status Factorization::FactorInBlocks(CudaLane& lane) const {
  const bool readable = BlockedLuCanRead(a_);
  if (!readable) LINALG_RETURN_IF_ERROR(Check(LaunchCopy(lane.stream(), count_, a_, factors_.lu)));
  return Check(LaunchBlockedLu(lane.stream(), count_, readable ? a_ : factors_.lu, factors_.lu,
                               factors_.pivots.item<int32_t>(0), factors_.verdicts.item<int32_t>(0)));
}

// Given NaN or Inf, cuSOLVER may lose it or never return. So it sees no matrix that the careful code will redo anyway.
absl::Status Factorization::FactorByVendor(CudaLane& lane) const {
  cudaStream_t stream = lane.stream();
  auto* const verdicts = factors_.verdicts.item<int32_t>(0);
  LINALG_RETURN_IF_ERROR(Check(cudaMemsetAsync(verdicts, 0, count_ * sizeof(int32_t), stream)));
  LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count_, a_, factors_.lu)));
  LINALG_RETURN_IF_ERROR(Check(LaunchInspectMatrix(stream, count_, factors_.lu, verdicts)));
  LINALG_RETURN_IF_ERROR(Check(LaunchBlankSuspects(stream, count_, verdicts, factors_.lu)));
  LINALG_RETURN_IF_ERROR(CallVendor(lane));
  return Check(LaunchInspectFactors(stream, count_, factors_.lu, verdicts));
}

absl::Status Factorization::CallVendor(CudaLane& lane) const {
  if (way_ == Way::kBatched) {
    return lane.blas().FactorBatch(count_, factors_.lu, factors_.pivots.item<int32_t>(0), vendor_statuses_, pointers_);
  }
  for (int64_t t = 0; t < count_; ++t) {
    LINALG_RETURN_IF_ERROR(lane.solver().Factor(ItemsFrom(factors_.lu, t), factors_.pivots.item<int32_t>(t),
                                                vendor_statuses_ + t, workspace_));
  }
  return absl::OkStatus();
}

absl::Status Factorization::FactorCarefully(CudaLane& lane, const int32_t* selected) const {
  constexpr int64_t kColumnsBetweenCheckpoints = 8 * kPanelWidth;
  LINALG_RETURN_IF_ERROR(Check(LaunchCopySelected(lane.stream(), count_, selected, a_, factors_.lu)));
  for (int64_t first = 0; first < factors_.pivots.rows; first += kPanelWidth) {
    if (first > 0 && first % kColumnsBetweenCheckpoints == 0) LINALG_RETURN_IF_ERROR(lane.Checkpoint(call_));
    LINALG_RETURN_IF_ERROR(Check(
        LaunchCarefulPanel(lane.stream(), count_, selected, factors_.lu, factors_.pivots.item<int32_t>(0), first)));
  }
  return JudgeFactors(lane, count_, factors_.lu, factors_.verdicts);
}

}  // namespace linalg::cuda
