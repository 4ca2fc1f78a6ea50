// What host code sees of the kernels. Each function queues work on `stream` for `count` items, takes any strides and
// empty axes unless it says otherwise, and returns the error of the launch. Also included by .cu files, so C++17.
#pragma once

#include <cuda_runtime_api.h>

#include <complex>
#include <cstdint>

#include "core/cuda/kernels/passes.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// copy.cu

// Fails if this build holds no code that the current device can run.
cudaError_t ProbeDeviceCode();

cudaError_t LaunchCopy(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to);

// Copies the items whose entry in `selected` is not 0.
cudaError_t LaunchCopySelected(cudaStream_t stream, int64_t count, const int32_t* selected, const MatrixBatch& from,
                               const MatrixBatch& to);

// Row i of `to` becomes row origins[i] of `from`.
cudaError_t LaunchGatherRows(cudaStream_t stream, int64_t count, const MatrixBatch& origins, const MatrixBatch& from,
                             const MatrixBatch& to);

// conversion.cu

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

// factor a, without reading `a` if the factor is 0.
cudaError_t LaunchScale(cudaStream_t stream, int64_t count, std::complex<double> factor, const MatrixBatch& a,
                        const MatrixBatch& result);

// One vector of zeros, with a 1 in this row.
cudaError_t LaunchUnitVector(cudaStream_t stream, const MatrixBatch& vector, int64_t row);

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

// swap_rows.cu

// LaunchRowOrigins() and LaunchGatherRows() in one, for matrices that are not empty and not too large.
bool CanSwapRowsAtOnce(const MatrixBatch& pivots, const MatrixBatch& from);
cudaError_t LaunchSwapRows(cudaStream_t stream, int64_t count, const MatrixBatch& pivots, int64_t first_row,
                           int64_t row_step, const MatrixBatch& from, const MatrixBatch& to);

// verdicts.cu. A verdict is an int32 for each item that starts at 0 and is raised by anything that fast code may get
// wrong: NaN, Inf, and pivots that are zero, tiny or huge.

cudaError_t LaunchInspectFactors(cudaStream_t stream, int64_t count, const MatrixBatch& lu, int32_t* verdicts);
cudaError_t LaunchWriteInfo(cudaStream_t stream, int64_t count, const MatrixBatch& verdicts, const MatrixBatch& info);

// For the one triangle of `a` that gave `x`. With a moderate diagonal, NaN or Inf in it shows in any column of x, so
// only the other items are searched. `suspects` has room for `count` flags, and starts at 0 like `verdicts`.
cudaError_t LaunchInspectTriangles(cudaStream_t stream, int64_t count, const MatrixBatch& a, Passes passes,
                                   const MatrixBatch& x, int32_t* suspects, int32_t* verdicts);

// Fills the items whose `info` is not 0 with NaN.
cudaError_t LaunchSpoilFailed(cudaStream_t stream, int64_t count, const MatrixBatch& info, const MatrixBatch& x);

// careful_lu.cu

inline constexpr int kPanelWidth = 32;

// One step of a blocked LU in place: factors the panel that starts at row and column `first`, and updates the rest.
// `pivots` are dense. Skips the items whose entry in `selected` is 0, unless that is null.
cudaError_t LaunchCarefulPanel(cudaStream_t stream, int64_t count, const int32_t* selected, const MatrixBatch& lu,
                               int32_t* pivots, int64_t first);

// Follows a fast substitution of `b` into `x`: fills failed items with NaN, and redoes the columns that cannot be
// trusted. The rows of `b` are taken from `origins`, if they are present.
cudaError_t LaunchRepairSolutions(cudaStream_t stream, int64_t count, const MatrixBatch& verdicts,
                                  const MatrixBatch& factors, Passes passes, const MatrixBatch& origins,
                                  const MatrixBatch& b, const MatrixBatch& x);

// chained_substitution.cu

// x = inverse(the lower triangle of l) x, where x is not empty. NaN, Inf or an extreme pivot makes it garbage, which
// for the first two is not finite. `chains` is ChainBytes() to work in.
int64_t ChainBytes(int64_t count, const MatrixBatch& x);
cudaError_t LaunchChainedSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& l, bool unit_diagonal,
                                      const MatrixBatch& x, void* chains);

// blocked_lu.cu

// Whether a block with this much shared memory can factor `a`, and whether it can read `a` where it lies.
bool BlockedLuFits(const MatrixBatch& a, int64_t shared_bytes);
bool BlockedLuCanRead(const MatrixBatch& a);

// `lu` is row-major, has dense items and may be `a`; `pivots` are dense. Each verdict is 0 or calls for a careful LU.
cudaError_t LaunchBlockedLu(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                            int32_t* pivots, int32_t* verdicts);

// The rest are whole operations in one launch, but for the stages of conditioning.h, difficult items included, on
// square matrices that are not empty. `factors` are those of op(A), so if `transposed` the unit diagonal belongs to
// their upper triangle.

// blocked_substitution.cu: lu_solve for columns of up to tuning::kLargestBlockedSubstitutionBytes.
cudaError_t LaunchBlockedSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& factors, bool transposed,
                                      const MatrixBatch& pivots, const MatrixBatch& b, const MatrixBatch& x,
                                      const MatrixBatch& info);

// The same for one triangle of `a`.
cudaError_t LaunchBlockedPass(cudaStream_t stream, int64_t count, const MatrixBatch& a, Passes passes,
                              const MatrixBatch& b, const MatrixBatch& x, const MatrixBatch& info);

// And for the lower triangle of `l`, and then its adjoint.
cudaError_t LaunchBlockedCholeskySolve(cudaStream_t stream, int64_t count, const MatrixBatch& l, const MatrixBatch& b,
                                       const MatrixBatch& x, const MatrixBatch& info);

// small_factor.cu, small_substitution.cu and small_solve.cu: for n up to tuning::kLargestSmallLu.
cudaError_t LaunchSmallFactor(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                              const MatrixBatch& pivots, const MatrixBatch& info);
cudaError_t LaunchSmallSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& factors, bool transposed,
                                    const MatrixBatch& pivots, const MatrixBatch& b, const MatrixBatch& x,
                                    const MatrixBatch& info);
cudaError_t LaunchSmallSolve(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                             const MatrixBatch& x, const MatrixBatch& info);

}  // namespace linalg::cuda
