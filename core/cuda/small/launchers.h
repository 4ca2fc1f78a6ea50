// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
//
// A whole operation in one launch handles difficult items too, and takes square matrices that are not empty.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/common/passes.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

inline bool IsSmallSquare(const MatrixBatch& a) {
  return a.rows == a.cols && a.rows > 0 && a.rows <= tuning::kLargestSmallLu;
}

// small_factor.cu, small_substitution.cu and small_solve.cu: for n up to tuning::kLargestSmallLu.
cudaError_t LaunchSmallFactor(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                              const MatrixBatch& pivots, const MatrixBatch& info);
// `a` has the factors of op(A), so if `transposed` the unit diagonal belongs to their upper triangle.
cudaError_t LaunchSmallSubstitution(cudaStream_t stream, const LinearSystems& systems, bool transposed);
cudaError_t LaunchSmallSolve(cudaStream_t stream, const LinearSystems& systems);

// small_triangles.cu: whole operations in one launch, for 1 to tuning::kLargestSmallLu rows.

enum class SmallMatrixKind {
  kTriangle,
  kCholeskyFactor,    // In the lower triangle. The upper pass goes through its conjugate transpose.
  kPositiveDefinite,  // Given by its lower triangle, which is first factored.
};

cudaError_t LaunchSmallTriangles(cudaStream_t stream, const LinearSystems& systems, SmallMatrixKind kind,
                                 Passes passes);

// From the lower triangle of `a`, to `l`.
cudaError_t LaunchSmallCholesky(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& l,
                                const MatrixBatch& info);

// small_inverse.cu: for 1 to tuning::kLargestSmallLu rows.

cudaError_t LaunchSmallInverse(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& x,
                               const MatrixBatch& info);

// A system that has been solved, and room for its report.
struct SolvedSystems {
  MatrixBatch a, b, x, info, backward_error, rcond, error_bound;
};

// It takes the columns of b in turn. If `hermitian`, only the lower triangle of a is read.
cudaError_t LaunchSmallReport(cudaStream_t stream, int64_t count, const SolvedSystems& systems, bool hermitian);

}  // namespace linalg::cuda
