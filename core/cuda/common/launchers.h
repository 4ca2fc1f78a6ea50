// What host code sees of this folder's kernels. Here and in every folder's launchers.h, each function queues work on
// `stream` for `count` items, takes any strides and empty axes unless it says otherwise, and returns the error of the
// launch.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/common/passes.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// item_status.cu. A status is an int32 for each item that starts at 0 and is raised by anything that fast code may get
// wrong: NaN, Inf, and pivots that are zero, tiny or huge.

cudaError_t LaunchInspectFactors(cudaStream_t stream, int64_t count, const MatrixBatch& lu, int32_t* statuses);
cudaError_t LaunchWriteInfo(cudaStream_t stream, int64_t count, const MatrixBatch& statuses, const MatrixBatch& info);

// For the one triangle of `a` that gave `x`. With a diagonal in the safe range, NaN or Inf in it shows in any column of
// x, so only the other items are searched. `suspects` has room for `count` flags, and starts at 0 like `statuses`.
cudaError_t LaunchInspectTriangles(cudaStream_t stream, int64_t count, const MatrixBatch& a, Passes passes,
                                   const MatrixBatch& x, int32_t* suspects, int32_t* statuses);

// Fills the items whose `info` is not 0 with NaN.
cudaError_t LaunchSpoilFailed(cudaStream_t stream, int64_t count, const MatrixBatch& info, const MatrixBatch& x);

}  // namespace linalg::cuda
