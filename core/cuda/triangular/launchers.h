// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
//
// A whole operation in one launch handles difficult items too, and takes square matrices that are not empty.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/common/passes.h"

namespace linalg::cuda {

// chained_substitution.cu

// x = inverse(the lower triangle of l) x, where x is not empty. NaN, Inf or an extreme pivot makes it garbage, which
// for the first two is not finite. `chains` is ChainBytes() to work in.
int64_t ChainBytes(int64_t count, const MatrixBatch& x);
cudaError_t LaunchChainedSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& l, bool unit_diagonal,
                                      const MatrixBatch& x, void* chains);

// blocked_substitution.cu: the whole operation, for columns of up to tuning::kLargestBlockedSubstitutionBytes. If
// `mirrored`, the upper triangle is the adjoint of the lower.
cudaError_t LaunchBlockedSubstitution(cudaStream_t stream, const LinearSystems& given, Passes passes, bool mirrored);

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

// column_substitution.cu

// x = inverse(l) x for many columns, where l is lower triangular as stored, with 1 to kPanelWidth rows and a real
// diagonal. Both should be row-major.
cudaError_t LaunchColumnSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& l, const MatrixBatch& x);

}  // namespace linalg::cuda
