// Substitutions that do not judge their matrix, so that their callers must check and repair what they give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/cuda/batches.h"
#include "core/cuda/common/passes.h"
#include "core/cuda/products/blas_input.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/cuda/triangular/launchers.h"
#include "core/cuda/tuning.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

inline int64_t ColumnsPerMatrix(int64_t count, const MatrixBatch& triangles, const MatrixBatch& b) {
  return b.cols * (count / DistinctItems(triangles, count));
}

inline bool SuitsChain(int64_t count, const MatrixBatch& triangles, const MatrixBatch& b) {
  return b.rows > tuning::kLargestUnchainedOrder && count * b.cols <= tuning::kMostChains &&
         ColumnsPerMatrix(count, triangles, b) <= tuning::kMostChainsPerMatrix;
}

// Whether one block for a matrix beats a BareSubstitution, on matrices that are not small.
inline bool SuitsBlockedSubstitution(int64_t count, const MatrixBatch& triangles, const MatrixBatch& b) {
  if (b.rows == 0 || b.cols == 0) return false;
  const int64_t n = b.rows;
  const int64_t columns_per_matrix = ColumnsPerMatrix(count, triangles, b);
  // The vendor takes twice as long for several columns as for one.
  const int64_t vendor_work = DistinctItems(triangles, count) * (columns_per_matrix > 1 ? 2 : 1);
  return !SuitsChain(count, triangles, b) && n * SizeOf(b.dtype) <= tuning::kLargestBlockedSubstitutionBytes &&
         columns_per_matrix <= tuning::MostBlockedColumns(n) &&
         n <= vendor_work * tuning::kBlockedSubstitutionOrderPerMatrix;
}

// By a chain of our blocks where columns are few, and otherwise by the vendor.
class BareSubstitution {
 public:
  // In place. `x` is not empty; it is dense and column-major, and its items follow one another.
  BareSubstitution(int64_t count, const MatrixBatch& triangles, const MatrixBatch& x, Scratch& scratch)
      : count_(count), triangles_(triangles), x_(x) {
    if (SuitsChain(count, triangles, x)) {
      chains_ = scratch.Take<std::byte>(ChainBytes(count, x));
    } else {
      for_vendor_.emplace(triangles, count, scratch);
      pointers_ = scratch.Take<void*>(Blas::PointersFor(count));
    }
  }

  absl::Status Run(CudaStream& stream, Passes passes) const {
    if (for_vendor_) LINALG_RETURN_IF_ERROR(for_vendor_->Prepare(stream));
    for (const auto& [triangle, pass] : {std::pair(Triangle::kLower, passes.lower), {Triangle::kUpper, passes.upper}}) {
      if (pass == Pass::kSkipped) continue;
      const Diagonal diagonal = pass == Pass::kUnit ? Diagonal::kUnit : Diagonal::kStored;
      LINALG_RETURN_IF_ERROR(for_vendor_ ? RunVendor(stream, for_vendor_->readable(), triangle, diagonal)
                                         : RunChain(stream, triangle, diagonal));
    }
    return absl::OkStatus();
  }

 private:
  static MatrixBatch Reversed(const MatrixBatch& batch) { return Rows(batch, batch.rows - 1, batch.rows, -1); }

  // With both axes reversed, an upper triangle is a lower one.
  absl::Status RunChain(CudaStream& stream, Triangle triangle, Diagonal diagonal) const {
    const bool lower = triangle == Triangle::kLower;
    const MatrixBatch l = lower ? triangles_ : Reversed(Reversed(triangles_).Transposed()).Transposed();
    return Check(
        LaunchChainedSubstitution(stream, count_, l, diagonal == Diagonal::kUnit, lower ? x_ : Reversed(x_), chains_));
  }

  absl::Status RunVendor(CudaStream& stream, const MatrixBatch& readable, Triangle triangle, Diagonal diagonal) const {
    Blas& blas = stream.blas();
    if (DistinctItems(readable, count_) == 1) {
      MatrixBatch side_by_side = x_;
      side_by_side.cols *= count_;
      return blas.SolveTriangular(readable, triangle, diagonal, side_by_side);
    }
    if (count_ > readable.rows / tuning::kLoopedSubstitutionRatio) {
      return blas.SolveTriangularBatch(count_, readable, triangle, diagonal, x_, pointers_);
    }
    for (int64_t t = 0; t < count_; ++t) {
      LINALG_RETURN_IF_ERROR(blas.SolveTriangular(ItemsFrom(readable, t), triangle, diagonal, ItemsFrom(x_, t)));
    }
    return absl::OkStatus();
  }

  int64_t count_;
  MatrixBatch triangles_, x_;
  std::byte* chains_ = nullptr;
  std::optional<BlasInput> for_vendor_;  // Unset for a chain.
  void** pointers_ = nullptr;
};

}  // namespace linalg::cuda
