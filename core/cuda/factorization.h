// LU of any size: by our blocked kernel or the vendor, and again by the careful kernel where those fall short of
// LAPACK.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "core/cuda/batches.h"
#include "core/cuda/lane.h"
#include "core/cuda/vendor.h"

namespace linalg::cuda {

// Asks cuSOLVER for workspace sizes, which admission needs before a call has a lane. Thread-safe.
class WorkspaceSizer {
 public:
  WorkspaceSizer(const Device& device, Solver solver) : device_(device), solver_(std::move(solver)) {}

  const Device& device() const { return device_; }
  std::optional<int64_t> FactorBytes(DType dtype, int64_t rows, int64_t cols);

 private:
  const Device& device_;
  std::mutex mutex_;
  Solver solver_;
};

// What a substitution needs. `verdicts` are described in kernels/launchers.h.
struct Factors {
  MatrixBatch lu;
  MatrixBatch pivots;
  MatrixBatch verdicts;
};

// Sets the dense `verdicts` of `count` items from their factors.
absl::Status JudgeFactors(CudaLane& lane, int64_t count, const MatrixBatch& lu, const MatrixBatch& verdicts);

// Factors the first operand of `call`; only once if it is broadcast.
class Factorization {
 public:
  // The factors go to `preferred` if that is given and its layout suits, and otherwise to scratch.
  Factorization(const KernelCall& call, Scratch& scratch, WorkspaceSizer& sizer,
                const MatrixBatch* preferred = nullptr);

  absl::Status Run(CudaLane& lane) const;

  // Filled by Run().
  const Factors& factors() const { return factors_; }

 private:
  enum class Way { kBlocked, kLooped, kBatched, kCareful };

  // Each leaves a verdict that is not 0 for the items it cannot vouch for.
  absl::Status FactorInBlocks(CudaLane& lane) const;
  absl::Status FactorByVendor(CudaLane& lane) const;
  absl::Status CallVendor(CudaLane& lane) const;
  // The items whose entry in `selected` is not 0, or all if it is null.
  absl::Status FactorCarefully(CudaLane& lane, const int32_t* selected) const;

  const KernelCall& call_;
  const MatrixBatch& a_;
  int64_t count_;
  Factors factors_;
  Way way_ = Way::kCareful;
  int32_t* vendor_statuses_ = nullptr;  // Never read: they miss NaN and extreme pivots.
  std::byte* workspace_ = nullptr;
  void** pointers_ = nullptr;
};

}  // namespace linalg::cuda
