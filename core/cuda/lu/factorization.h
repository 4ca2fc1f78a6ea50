// LU of any size: by a fast kernel, and again by the fallback one for the items that it cannot vouch for.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/batches.h"
#include "core/cuda/lu/large_lu.h"
#include "core/cuda/stream.h"

namespace linalg::cuda {

// What a substitution needs. `statuses` are described in common/launchers.h.
struct Factors {
  MatrixBatch lu;
  MatrixBatch pivots;
  MatrixBatch statuses;
};

// Sets the dense `statuses` of `count` items from their factors.
absl::Status JudgeFactors(CudaStream& stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& statuses);

// Factors the first operand of `call`; only once if it is broadcast.
class Factorization {
 public:
  // The factors go to `preferred` if that is given and its layout suits, and otherwise to scratch.
  Factorization(const KernelCall& call, Scratch& scratch, const Device& device, const MatrixBatch* preferred = nullptr);

  absl::Status Run(CudaStream& stream) const;

  // Filled by Run().
  const Factors& factors() const { return factors_; }

 private:
  enum class Way { kBlocked, kLarge, kFallback };

  static Way ChooseWay(const MatrixBatch& a, int64_t count, const Device& device);

  // Each leaves a status that is not 0 for the items it cannot vouch for.
  absl::Status FactorInBlocks(CudaStream& stream) const;
  absl::Status FactorLarge(CudaStream& stream, const LargeLu& large) const;
  // The items whose entry in `selected` is not 0, or all if it is null.
  absl::Status FallbackFactor(CudaStream& stream, const int32_t* selected) const;

  const KernelCall& call_;
  const MatrixBatch& a_;
  int64_t count_;
  Way way_;
  Factors factors_;
  std::optional<LargeLu> large_;
};

}  // namespace linalg::cuda
