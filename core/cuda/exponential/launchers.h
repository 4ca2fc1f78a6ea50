// What host code sees of the kernels of expm. core/algorithms/exponential.h has the method and its names.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// small_exponential.cu: everything in one launch.

bool FitsSmallExponential(const MatrixBatch& a, int64_t shared_bytes);
cudaError_t LaunchSmallExponential(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& e,
                                   const MatrixBatch& info);

// exponential_steps.cu: what lies between the products of larger items.

struct ExponentialWork {
  int64_t count = 0;
  MatrixBatch a, e, info;
  // Dense and column-major, and padded with zeros if their order is above a's.
  MatrixBatch powers[4], f;
  // Real: two numbers for each column, one for each column, and two for each item.
  MatrixBatch column_sums, units, scales;
  int32_t* squarings = nullptr;  // For each item, and after them the most of any.
};

// Sets `info`, and scales a into powers[0].
cudaError_t LaunchFirstScaling(cudaStream_t stream, const ExponentialWork& work);
// From the powers, sets the squarings, whose most starts at 0, and the terms of the polynomial.
cudaError_t LaunchCombinePowers(cudaStream_t stream, const ExponentialWork& work);
cudaError_t LaunchPrepareLastProduct(cudaStream_t stream, const ExponentialWork& work);
// After `done` squarings, which have left `f`: writes the items that need no more to e, and for the others sets `next`
// to what f f must be added to.
cudaError_t LaunchPrepareSquaring(cudaStream_t stream, const ExponentialWork& work, int32_t done, const MatrixBatch& f,
                                  const MatrixBatch& next);

}  // namespace linalg::cuda
