// The kernels of iterative refinement, on launchers.h's terms. Wide matrices are float64 or complex128, and narrow ones
// float32 or complex64. `norms` and `scales` have an entry for each column of each item.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// 1-norms.
cudaError_t LaunchColumnNorms(cudaStream_t stream, int64_t count, const MatrixBatch& wide, double* norms);

// narrow = wide / scale. Where `scales` is null or a scale is 0, nothing is divided.
cudaError_t LaunchNarrow(cudaStream_t stream, int64_t count, const MatrixBatch& wide, const double* scales,
                         const MatrixBatch& narrow);

// wide += scale narrow.
cudaError_t LaunchAddWidened(cudaStream_t stream, int64_t count, const MatrixBatch& narrow, const double* scales,
                             const MatrixBatch& wide);

// Fills vectors with numbers from -1 to 1 that look random, and depend on the row alone.
cudaError_t LaunchFillWithNoise(cudaStream_t stream, int64_t count, const MatrixBatch& wide);

}  // namespace linalg::cuda
