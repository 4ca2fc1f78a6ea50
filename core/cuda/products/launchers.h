// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <complex>
#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// small_product.cu

// alpha a b + beta c, where alpha is not 0, no size is 0, and tuning.h calls the product small.
cudaError_t LaunchSmallProduct(cudaStream_t stream, int64_t count, std::complex<double> alpha, const MatrixBatch& a,
                               const MatrixBatch& b, std::complex<double> beta, const MatrixBatch& c,
                               const MatrixBatch& result);

// vector_product.cu

// The same where b is one column, x. It does not suit a few long rows, which leave the device idle.
bool SuitsVectorProduct(int64_t count, const MatrixBatch& a);
cudaError_t LaunchVectorProduct(cudaStream_t stream, int64_t count, std::complex<double> alpha, const MatrixBatch& a,
                                const MatrixBatch& x, std::complex<double> beta, const MatrixBatch& c,
                                const MatrixBatch& result);

}  // namespace linalg::cuda
