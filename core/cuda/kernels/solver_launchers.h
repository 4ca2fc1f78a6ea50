// The kernels of the dense operations beyond LU, on the terms of launchers.h. Also included by .cu files, so C++17.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/kernels/passes.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// small_triangles.cu: whole operations in one launch, for 1 to tuning::kLargestSmallLu rows.

enum class SmallMatrixKind {
  kTriangle,
  kCholeskyFactor,    // In the lower triangle. The upper pass goes through its conjugate transpose.
  kPositiveDefinite,  // Given by its lower triangle, which is first factored.
};

cudaError_t LaunchSmallTriangles(cudaStream_t stream, int64_t count, const MatrixBatch& a, SmallMatrixKind kind,
                                 Passes passes, const MatrixBatch& b, const MatrixBatch& x, const MatrixBatch& info);

// From the lower triangle of `a`, to `l`.
cudaError_t LaunchSmallCholesky(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& l,
                                const MatrixBatch& info);

// cholesky_band.cu

// A ledger is zeroed before the first band. It starts with each item's `info`.
int64_t CholeskyLedgerEntries(int64_t count, int64_t n);

// Columns [first, end) of the lower factor, and the zeros that mirror them. `first` is a multiple of kPanelWidth. If it
// is not 0, these columns of `l` must hold what the earlier ones add to those of `a`.
cudaError_t LaunchCholeskyBand(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& l,
                               int64_t first, int64_t end, int32_t* ledger);

// inspect_triangles.cu: the whole operation.

cudaError_t LaunchFindTriangleFaults(cudaStream_t stream, int64_t count, const MatrixBatch& a, bool hermitian,
                                     const MatrixBatch& faults);

// column_balance.cu: divides the columns of U, where `info` is 0, and the rows of the inverse by int32 powers of two.

cudaError_t LaunchBalanceColumns(cudaStream_t stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& info,
                                 const MatrixBatch& powers);
cudaError_t LaunchUnbalanceRows(cudaStream_t stream, int64_t count, const MatrixBatch& powers, const MatrixBatch& x);

// hermitian.cu

// The Hermitian matrix that has the lower triangle of `from`.
cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to);

// column_substitution.cu

// x = inverse(l) x for many columns, where l is lower triangular as stored, with 1 to kPanelWidth rows and a real
// diagonal. Both should be row-major.
cudaError_t LaunchColumnSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& l, const MatrixBatch& x);

// small_inverse.cu: for 1 to tuning::kLargestSmallLu rows.

cudaError_t LaunchSmallInverse(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& x,
                               const MatrixBatch& info);

// A system that has been solved, and room for its report.
struct SolvedSystems {
  MatrixBatch a, b, x, info, backward_error, rcond, error_bound;
};

// It takes the columns of b in turn. If `hermitian`, only the lower triangle of a is read.
cudaError_t LaunchSmallReport(cudaStream_t stream, int64_t count, const SolvedSystems& systems, bool hermitian);

// report.cu. Norms and estimates are float64 scalars, and `maxima` dense ones that start at 0.

// The 1-norm, in a unit of this file's own that keeps it from overflowing.
cudaError_t LaunchMatrixNorms(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& maxima);
// The same of Hermitian matrices, from their lower triangles, together with b - a x for one column.
cudaError_t LaunchHermitianResiduals(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                     const MatrixBatch& residuals, const MatrixBatch& maxima);

// Also writes `column_sizes`, the largest modulus in each column of x.
cudaError_t LaunchBackwardErrors(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& norms, const MatrixBatch& residuals, const MatrixBatch& maxima,
                                 const MatrixBatch& column_sizes);

// The float64 vectors `weights` of the error bound in core/ops/report.h. `row_sizes` is as large, to work in.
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

// item_sum.cu

// `sum` is one matrix. The items are added in their order, as stored.
cudaError_t LaunchSumOfItems(cudaStream_t stream, int64_t count, const MatrixBatch& items, const MatrixBatch& sum);

// least_squares_steps.cu: the steps of core/ops/least_squares.h, for a problem of any size.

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
