#include "core/cuda/triangular/bare_substitution.h"

#include <utility>

#include "core/cuda/status.h"
#include "core/cuda/triangular/launchers.h"
#include "core/cuda/tuning.h"
#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

int64_t ColumnsPerMatrix(int64_t count, const MatrixBatch& triangles, const MatrixBatch& b) {
  return b.cols * (count / DistinctItems(triangles, count));
}

bool SuitsChain(int64_t count, const MatrixBatch& triangles, const MatrixBatch& b) {
  return b.rows > tuning::kLargestUnchainedOrder && count * b.cols <= tuning::kMostChains &&
         ColumnsPerMatrix(count, triangles, b) <= tuning::kMostChainsPerMatrix;
}

MatrixBatch Reversed(const MatrixBatch& batch) { return Rows(batch, batch.rows - 1, batch.rows, -1); }

}  // namespace

bool SuitsBlockedSubstitution(int64_t count, const MatrixBatch& triangles, const MatrixBatch& b) {
  if (b.rows == 0 || b.cols == 0) return false;
  const int64_t n = b.rows;
  const int64_t columns_per_matrix = ColumnsPerMatrix(count, triangles, b);
  // The vendor takes twice as long for several columns as for one.
  const int64_t vendor_work = DistinctItems(triangles, count) * (columns_per_matrix > 1 ? 2 : 1);
  return !SuitsChain(count, triangles, b) && n * SizeOf(b.dtype) <= tuning::kLargestBlockedSubstitutionBytes &&
         columns_per_matrix <= tuning::MostBlockedColumns(n) &&
         n <= vendor_work * tuning::kBlockedSubstitutionOrderPerMatrix;
}

BareSubstitution::BareSubstitution(int64_t count, const MatrixBatch& triangles, const MatrixBatch& x, Scratch& scratch)
    : count_(count), triangles_(triangles), x_(x) {
  if (SuitsChain(count, triangles, x)) {
    chains_ = scratch.Take<std::byte>(ChainBytes(count, x));
  } else {
    for_vendor_.emplace(triangles, count, scratch);
    pointers_ = scratch.Take<void*>(Blas::PointersFor(count));
  }
}

absl::Status BareSubstitution::Run(CudaStream& stream, Passes passes) const {
  if (for_vendor_) LINALG_RETURN_IF_ERROR(for_vendor_->Prepare(stream));
  for (const auto& [triangle, pass] : {std::pair(Triangle::kLower, passes.lower), {Triangle::kUpper, passes.upper}}) {
    if (pass == Pass::kSkipped) continue;
    const Diagonal diagonal = pass == Pass::kUnit ? Diagonal::kUnit : Diagonal::kStored;
    LINALG_RETURN_IF_ERROR(for_vendor_ ? RunVendor(stream, for_vendor_->readable(), triangle, diagonal)
                                       : RunChain(stream, triangle, diagonal));
  }
  return absl::OkStatus();
}

// With both axes reversed, an upper triangle is a lower one.
absl::Status BareSubstitution::RunChain(CudaStream& stream, Triangle triangle, Diagonal diagonal) const {
  const bool lower = triangle == Triangle::kLower;
  const MatrixBatch l = lower ? triangles_ : Reversed(Reversed(triangles_).Transposed()).Transposed();
  return Check(
      LaunchChainedSubstitution(stream, count_, l, diagonal == Diagonal::kUnit, lower ? x_ : Reversed(x_), chains_));
}

absl::Status BareSubstitution::RunVendor(CudaStream& stream, const MatrixBatch& readable, Triangle triangle,
                                         Diagonal diagonal) const {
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

}  // namespace linalg::cuda
