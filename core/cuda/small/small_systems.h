// The solves on matrices of up to tuning::kLargestSmallLu rows.
//
// The kernels give each item a few threads, which take its right-hand sides in turn. So the many right-hand sides of
// one matrix are first regrouped into items: enough to fill the device, and few enough that it is seldom read again.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/small/launchers.h"
#include "core/cuda/tuning.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

inline bool IsSmallSquare(const MatrixBatch& a) {
  return a.rows == a.cols && a.rows > 0 && a.rows <= tuning::kLargestSmallLu;
}

cudaError_t SolveSmall(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                       const MatrixBatch& x, const MatrixBatch& info);

// The arguments are those of LaunchSmallSubstitution().
cudaError_t SubstituteSmall(cudaStream_t stream, int64_t count, const MatrixBatch& factors, bool transposed,
                            const MatrixBatch& pivots, const MatrixBatch& b, const MatrixBatch& x,
                            const MatrixBatch& info);

cudaError_t SolveSmallTriangles(cudaStream_t stream, int64_t count, const MatrixBatch& a, SmallMatrixKind kind,
                                Passes passes, const MatrixBatch& b, const MatrixBatch& x, const MatrixBatch& info);

}  // namespace linalg::cuda
