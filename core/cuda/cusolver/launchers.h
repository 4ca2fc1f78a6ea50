// What comes before and after cuSOLVER, on the terms of core/cuda/common/launchers.h. No matrix may be empty, unless it
// is a result.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <initializer_list>

#include "core/cuda/batches.h"

namespace linalg::cuda {

// What is read of an item, and which powers of two scale it.
enum class Screening {
  kHermitian,  // The lower triangle, to about 1.
  kWhole,      // To about 1.
  kColumns,    // Each to about 1.
  kIntoRange,  // No further than its squares need, which spares the small entries that balancing may raise.
};

// A copy of a batch that cuSOLVER can be trusted with, and may overwrite. It can hang on NaN or Inf, so an item with
// those is the identity here.
struct Screened {
  Screened(int64_t items, const MatrixBatch& source, Scratch& scratch)
      : count(items),
        matrices(scratch.TakeMatrices(source.dtype, count, source.rows, source.cols)),
        powers(scratch.TakeMatrices(DType::kInt32, count, source.cols, 1)),
        faults(scratch.TakeMatrices(DType::kInt32, count, 1, 1)),
        solver_info(scratch.TakeMatrices(DType::kInt32, count, 1, 1)) {}

  Screened Item(int64_t t) const {
    Screened one = *this;
    one.count = 1;
    for (MatrixBatch* batch : {&one.matrices, &one.powers, &one.faults, &one.solver_info})
      *batch = ItemsFrom(*batch, t);
    return one;
  }

  int64_t count;
  MatrixBatch matrices;
  MatrixBatch powers;       // Of two, by which each column was multiplied.
  MatrixBatch faults;       // 0, or the item's info.
  MatrixBatch solver_info;  // For cuSOLVER to write.
  // Where each value and its vectors go among the results. If absent, they stay in order.
  MatrixBatch places = AbsentBatch();
};

// Fills `to`.
cudaError_t LaunchScreen(cudaStream_t stream, const MatrixBatch& from, Screening screening, const Screened& to);

// Sets `solver_info` of the items whose `gram` is not the identity to rounding.
cudaError_t LaunchJudgeOrthogonality(cudaStream_t stream, const Screened& items, const MatrixBatch& gram);

// Likewise of the items for which `product`, of `a` and its eigenvectors, is not those times their values. The vectors
// are as geev leaves them. `norms` has room for a real number for each column.
cudaError_t LaunchJudgeResiduals(cudaStream_t stream, const Screened& items, const MatrixBatch& a,
                                 const MatrixBatch& values, const MatrixBatch& vectors, const MatrixBatch& product,
                                 const MatrixBatch& norms);

// Fills `places`, since cuSOLVER can leave close values out of order.
cudaError_t LaunchSortValues(cudaStream_t stream, const Screened& items, const MatrixBatch& values, bool descending);

// The rest write results, which are NaN for an item with a fault.

// Adds a fault where cuSOLVER has reported one or has left a value that is not finite.
cudaError_t LaunchWriteValues(cudaStream_t stream, const Screened& items, const MatrixBatch& from,
                              const MatrixBatch& values, const MatrixBatch& info);

// For each column of `vectors`, the factor of core/algorithms/phase.h.
cudaError_t LaunchFindPhases(cudaStream_t stream, int64_t count, const MatrixBatch& vectors, const MatrixBatch& phases);

// Multiplies each column by its phase, unless those are absent. Without places, `to` may be `from`.
cudaError_t LaunchWriteVectors(cudaStream_t stream, const Screened& items, const MatrixBatch& from,
                               const MatrixBatch& phases, const MatrixBatch& to);

// The complex eigenvectors of real matrices, from geev's pairs of real columns.
cudaError_t LaunchUnpackPairs(cudaStream_t stream, int64_t count, const MatrixBatch& values, const MatrixBatch& from,
                              const MatrixBatch& to);

// From what geqrf has left in the items. Below the diagonal come zeros, or else the reflectors.
cudaError_t LaunchWriteTriangle(cudaStream_t stream, const Screened& items, bool with_reflectors, const MatrixBatch& r);

}  // namespace linalg::cuda
