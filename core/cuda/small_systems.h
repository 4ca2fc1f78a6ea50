// solve and lu_solve on matrices of up to tuning::kLargestSmallLu rows.
//
// The kernels give each item a few threads, which take its right-hand sides in turn. So the many right-hand sides of
// one matrix are first regrouped into items: enough to fill the device, and few enough that it is seldom read again.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

cudaError_t SolveSmall(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                       const MatrixBatch& x, const MatrixBatch& info);

// The arguments are those of LaunchSmallSubstitution().
cudaError_t SubstituteSmall(cudaStream_t stream, int64_t count, const MatrixBatch& factors, bool transposed,
                            const MatrixBatch& pivots, const MatrixBatch& b, const MatrixBatch& x,
                            const MatrixBatch& info);

}  // namespace linalg::cuda
