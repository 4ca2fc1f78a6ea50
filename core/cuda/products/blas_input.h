#pragma once

#include <cstdint>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/status.h"
#include "core/cuda/vendor.h"

namespace linalg::cuda {

// An operand in a form that BLAS can read: where it lies if possible, and otherwise packed into scratch.
class BlasInput {
 public:
  BlasInput(const MatrixBatch& source, int64_t count, Scratch& scratch) : source_(source), readable_(source) {
    if (BlasCanRead(source)) return;
    packed_items_ = DistinctItems(source, count);
    // The shorter side leads, since a leading dimension has a limit.
    readable_ = source.rows <= source.cols
                    ? scratch.TakeMatrices(source.dtype, packed_items_, source.rows, source.cols)
                    : scratch.TakeMatrices(source.dtype, packed_items_, source.cols, source.rows).Transposed();
  }

  absl::Status Prepare(cudaStream_t stream) const {
    return packed_items_ == 0 ? absl::OkStatus() : Check(LaunchCopy(stream, packed_items_, source_, readable_));
  }

  // Filled by Prepare().
  const MatrixBatch& readable() const { return readable_; }

 private:
  MatrixBatch source_;
  MatrixBatch readable_;
  int64_t packed_items_ = 0;
};

}  // namespace linalg::cuda
