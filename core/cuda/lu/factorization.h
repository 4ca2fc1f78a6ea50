// LU of any size: by a fast kernel, and again by the fallback one for the items that it cannot vouch for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/common/launchers.h"
#include "core/cuda/lu/large_lu.h"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/cuda/tuning.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// What a substitution needs. `statuses` are described in common/launchers.h.
struct Factors {
  MatrixBatch lu;
  MatrixBatch pivots;
  MatrixBatch statuses;
};

// Sets the dense `statuses` of `count` items from their factors.
inline absl::Status JudgeFactors(CudaStream& stream, int64_t count, const MatrixBatch& lu,
                                 const MatrixBatch& statuses) {
  LINALG_RETURN_IF_ERROR(stream.Clear(count, statuses));
  return Check(LaunchInspectFactors(stream, count, lu, statuses.item<int32_t>(0)));
}

// Factors the first operand of `call`; only once if it is broadcast.
class Factorization {
 public:
  // The factors go to `preferred` if that is given and its layout suits, and otherwise to scratch.
  Factorization(const KernelCall& call, Scratch& scratch, const Device& device, const MatrixBatch* preferred = nullptr)
      : call_(call), a_(call.operands[0]), count_(DistinctItems(a_, call.count)), way_(ChooseWay(a_, count_, device)) {
    const bool row_major = way_ != Way::kFallback;
    if (preferred != nullptr && count_ == call.count &&
        IsDenseColumnMajor(row_major ? preferred->Transposed() : *preferred)) {
      factors_.lu = *preferred;
    } else {
      factors_.lu = row_major ? TakeRowMajor(scratch, a_.dtype, count_, a_.rows, a_.cols)
                              : scratch.TakeMatrices(a_.dtype, count_, a_.rows, a_.cols);
    }
    factors_.pivots = scratch.TakeMatrices(DType::kInt32, count_, std::min(a_.rows, a_.cols), 1);
    factors_.statuses = scratch.TakeMatrices(DType::kInt32, count_, 1, 1);
    if (way_ == Way::kLarge) large_.emplace(call, scratch, count_, factors_.lu, factors_.pivots.item<int32_t>(0));
  }

  absl::Status Run(CudaStream& stream) const {
    if (way_ == Way::kFallback) return FallbackFactor(stream, nullptr);
    LINALG_RETURN_IF_ERROR(large_ ? FactorLarge(stream, *large_) : FactorInBlocks(stream));
    LINALG_ASSIGN_OR_RETURN(const auto suspect, stream.FindIndexFault(factors_.statuses, count_, 0, 0));
    return suspect ? FallbackFactor(stream, factors_.statuses.item<int32_t>(0)) : absl::OkStatus();
  }

  // Filled by Run().
  const Factors& factors() const { return factors_; }

 private:
  enum class Way { kBlocked, kLarge, kFallback };

  static Way ChooseWay(const MatrixBatch& a, int64_t count, const Device& device) {
    const int64_t order = std::min(a.rows, a.cols);
    const bool fits_block = order > 0 && BlockedLuFits(a, device.shared_bytes());
    if (LargeLu::CanFactor(a, device) && (!fits_block || tuning::SharesMatricesOut(count, order))) return Way::kLarge;
    return fits_block ? Way::kBlocked : Way::kFallback;
  }

  // Each leaves a status that is not 0 for the items it cannot vouch for.
  absl::Status FactorInBlocks(CudaStream& stream) const {
    const bool readable = BlockedLuCanRead(a_);
    if (!readable) LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count_, a_, factors_.lu)));
    return Check(LaunchBlockedLu(stream, count_, readable ? a_ : factors_.lu, factors_.lu,
                                 factors_.pivots.item<int32_t>(0), factors_.statuses.item<int32_t>(0)));
  }

  absl::Status FactorLarge(CudaStream& stream, const LargeLu& large) const {
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count_, a_, factors_.lu)));
    LINALG_RETURN_IF_ERROR(large.Run(stream));
    return JudgeFactors(stream, count_, factors_.lu, factors_.statuses);
  }

  // The items whose entry in `selected` is not 0, or all if it is null.
  absl::Status FallbackFactor(CudaStream& stream, const int32_t* selected) const {
    constexpr int64_t kColumnsBetweenCheckpoints = 8 * kPanelWidth;
    LINALG_RETURN_IF_ERROR(Check(LaunchCopySelected(stream, count_, selected, a_, factors_.lu)));
    for (int64_t first = 0; first < factors_.pivots.rows; first += kPanelWidth) {
      if (first > 0 && first % kColumnsBetweenCheckpoints == 0) LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
      LINALG_RETURN_IF_ERROR(
          Check(LaunchFallbackPanel(stream, count_, selected, factors_.lu, factors_.pivots.item<int32_t>(0), first)));
    }
    return JudgeFactors(stream, count_, factors_.lu, factors_.statuses);
  }

  const KernelCall& call_;
  const MatrixBatch& a_;
  int64_t count_;
  Way way_;
  Factors factors_;
  std::optional<LargeLu> large_;
};

}  // namespace linalg::cuda
