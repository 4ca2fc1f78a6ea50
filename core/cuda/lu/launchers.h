// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/common/passes.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// fallback_lu.cu

inline constexpr int kPanelWidth = 32;

// One step of a blocked LU in place: factors the panel that starts at row and column `first`, and updates the rest.
// `pivots` are dense. Skips the items whose entry in `selected` is 0, unless that is null.
cudaError_t LaunchFallbackPanel(cudaStream_t stream, int64_t count, const int32_t* selected, const MatrixBatch& lu,
                                int32_t* pivots, int64_t first);

// Follows a fast substitution of `b` into `x`: fills failed items with NaN, and redoes the columns that cannot be
// trusted. The rows of `b` are taken from `origins`, if they are present.
cudaError_t LaunchRepairSolutions(cudaStream_t stream, int64_t count, const MatrixBatch& statuses,
                                  const MatrixBatch& factors, Passes passes, const MatrixBatch& origins,
                                  const MatrixBatch& b, const MatrixBatch& x);

// blocked_lu.cu

// Whether a block with this much shared memory can factor `a`, and whether it can read `a` where it lies.
bool BlockedLuFits(const MatrixBatch& a, int64_t shared_bytes);
bool BlockedLuCanRead(const MatrixBatch& a);

// `lu` is row-major, has dense items and may be `a`; `pivots` are dense. Each status is 0 or calls for a fallback LU.
cudaError_t LaunchBlockedLu(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                            int32_t* pivots, int32_t* statuses);

}  // namespace linalg::cuda
