// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// small_least_squares.cu: the whole operation in one launch, where a has columns and is small enough.

bool FitsSmallLeastSquares(const MatrixBatch& a, const MatrixBatch& b);
cudaError_t LaunchSmallLeastSquares(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                                    double tolerance, const MatrixBatch& x, const MatrixBatch& info);

// householder_panel.cu

// Up to kPanelWidth columns, from a row of the diagonal down. The first `reflections` columns become the vectors V of
// reflections, which are applied to the others. What then stands in the first `reflections` rows goes to `top` instead.
// The product of the reflections, last to first, is I - V inverse(gram) V^H, where `gram` is lower triangular.
struct HouseholderPanel {
  MatrixBatch columns;
  int reflections;
  MatrixBatch top, gram;
  void* messages;  // HouseholderMessageElements() elements.
};

int64_t HouseholderMessageElements(int64_t count, int64_t rows);
cudaError_t LaunchHouseholderPanel(cudaStream_t stream, int64_t count, const HouseholderPanel& panel);

// least_squares_steps.cu: the steps of core/ops/solvers/least_squares.h, for a problem of any size.

// `exponents` is a dense int32 vector with an entry for each column, which starts at 0.
cudaError_t LaunchScaleColumns(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                               const MatrixBatch& exponents, const MatrixBatch& to);

// Writes the lengths of the columns of the upper triangle `r`, in its real type, and the right-hand side for y.
cudaError_t LaunchColumnLengths(cudaStream_t stream, int64_t count, const MatrixBatch& r, const MatrixBatch& lengths,
                                const MatrixBatch& right_side);

// `z` is inverse(r) y, which the lengths have yet to scale.
struct RankEvidence {
  MatrixBatch exponents, r, lengths, y, z;
  double tolerance;
};
cudaError_t LaunchJudgeRank(cudaStream_t stream, int64_t count, const RankEvidence& evidence, const MatrixBatch& info);

// Undoes the scaling of a's columns and b's in a solution, or gives NaN where `info` is not 0.
cudaError_t LaunchUnscale(cudaStream_t stream, int64_t count, const MatrixBatch& a_exponents,
                          const MatrixBatch& b_exponents, const MatrixBatch& info, const MatrixBatch& from,
                          const MatrixBatch& to);

}  // namespace linalg::cuda
