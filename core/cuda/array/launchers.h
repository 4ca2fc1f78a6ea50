// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <complex>
#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg::algorithms {
struct ElementCall;
}

namespace linalg::cuda {

// by_element.cu

cudaError_t LaunchByElement(cudaStream_t stream, int64_t count, const MatrixBatch& domain,
                            const algorithms::ElementCall& call);

// copy.cu

// Fails if this build holds no code that the current device can run.
cudaError_t ProbeDeviceCode();

cudaError_t LaunchCopy(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to);

// Copies the items whose entry in `selected` is not 0, or all if it is null. For the types that LU takes.
cudaError_t LaunchCopySelected(cudaStream_t stream, int64_t count, const int32_t* selected, const MatrixBatch& from,
                               const MatrixBatch& to);

// Row i of `to` becomes row origins[i] of `from`.
cudaError_t LaunchGatherRows(cudaStream_t stream, int64_t count, const MatrixBatch& origins, const MatrixBatch& from,
                             const MatrixBatch& to);

// functions.cc

cudaError_t LaunchConvert(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to);

// indices.cu

// Lowers `*first` to the least item * rows + position whose entry is outside [lowest, highest].
cudaError_t LaunchFindOutside(cudaStream_t stream, int64_t count, const MatrixBatch& indices, int64_t lowest,
                              int64_t highest, uint64_t* first);

// Swap s exchanges row first_row + s * row_step with the 1-based row pivots[s]. Writes to the int64 vectors `origins`
// where each row was before all the swaps.
cudaError_t LaunchRowOrigins(cudaStream_t stream, int64_t count, const MatrixBatch& pivots, int64_t first_row,
                             int64_t row_step, const MatrixBatch& origins);

// The address of each item, as cuBLAS's batched calls want them.
cudaError_t LaunchItemPointers(cudaStream_t stream, int64_t count, const MatrixBatch& batch, void** pointers);

// arithmetic.cu

cudaError_t LaunchAdd(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                      const MatrixBatch& alpha, const MatrixBatch& beta, const MatrixBatch& result);

// Element by element.
cudaError_t LaunchMultiply(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                           const MatrixBatch& result);

cudaError_t LaunchKron(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                       const MatrixBatch& result);

// factor a, without reading `a` if the factor is 0.
cudaError_t LaunchScale(cudaStream_t stream, int64_t count, std::complex<double> factor, const MatrixBatch& a,
                        const MatrixBatch& result);

// One vector of zeros, with a 1 in this row.
cudaError_t LaunchUnitVector(cudaStream_t stream, const MatrixBatch& vector, int64_t row);

// `sum` is one matrix. The items are added in their order, as stored.
cudaError_t LaunchSumOfItems(cudaStream_t stream, int64_t count, const MatrixBatch& items, const MatrixBatch& sum);

// swap_rows.cu

// LaunchRowOrigins() and LaunchGatherRows() in one, for matrices that are not empty and not too large.
bool CanSwapRowsAtOnce(const MatrixBatch& pivots, const MatrixBatch& from);
cudaError_t LaunchSwapRows(cudaStream_t stream, int64_t count, const MatrixBatch& pivots, int64_t first_row,
                           int64_t row_step, const MatrixBatch& from, const MatrixBatch& to);

// trace.cu

cudaError_t LaunchTrace(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& trace);

}  // namespace linalg::cuda
