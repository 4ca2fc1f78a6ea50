// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/small/launchers.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// column_balance.cu: divides the columns of U, where `info` is 0, and the rows of the inverse by int32 powers of two.

cudaError_t LaunchBalanceColumns(cudaStream_t stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& info,
                                 const MatrixBatch& powers);
cudaError_t LaunchUnbalanceRows(cudaStream_t stream, int64_t count, const MatrixBatch& powers, const MatrixBatch& x);

// report.cu. Norms and estimates are float64 scalars, and `maxima` dense ones that start at 0.

// The Hermitian matrix that has the lower triangle of `from`.
cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to);

// The 1-norm, in a unit of this file's own that keeps it from overflowing.
cudaError_t LaunchMatrixNorms(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& maxima);
// The same of Hermitian matrices, from their lower triangles, together with b - a x for one column.
cudaError_t LaunchHermitianResiduals(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                     const MatrixBatch& residuals, const MatrixBatch& maxima);

// Also writes `column_sizes`, the largest modulus in each column of x.
cudaError_t LaunchBackwardErrors(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& norms, const MatrixBatch& residuals, const MatrixBatch& maxima,
                                 const MatrixBatch& column_sizes);

// The float64 vectors `weights` of the error bound in core/ops/solvers/report.h. `row_sizes` is as large, to work in.
struct BoundWeights {
  MatrixBatch norms, residuals, column_sizes, row_sizes, weights;
};
cudaError_t LaunchBoundWeights(cudaStream_t stream, int64_t count, const SolvedSystems& systems, bool hermitian,
                               const BoundWeights& weights);

// Both uses of Hager's method there, side by side: column 0 is for `rcond`, and column 1 for the error bound. Each step
// reads the latest solution and writes the next right-hand side.
enum class HagerStep { kStart, kAfterProbe, kAfterAdjoint, kAfterUnitVector };
struct HagerVectors {
  MatrixBatch norms, weights, solution, right_side;
  MatrixBatch estimates;  // The two, and the row that the second last chose.
};
cudaError_t LaunchHagerStep(cudaStream_t stream, int64_t count, HagerStep step, const HagerVectors& vectors);
cudaError_t LaunchWriteEstimates(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& estimates);

// determinant.cu

// `result` is the determinant, or its sign if `logarithm` is present.
cudaError_t LaunchDeterminant(cudaStream_t stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& pivots,
                              const MatrixBatch& info, const MatrixBatch& result, const MatrixBatch& logarithm);

}  // namespace linalg::cuda
