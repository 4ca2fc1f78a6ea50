// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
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

// tall_panel.cu and follow_panel.cu: the two steps of a large LU that are not products, for row-major matrices in
// place.

// What a panel's swaps come to, in rows counted from its top.
struct PanelMoves {
  int32_t origins[kPanelWidth];       // Of the rows that end at the top.
  int32_t destinations[kPanelWidth];  // Of the rows that began there.
};

// Columns [first, first + width) of `count` items, from row `first` down. The width is at most kPanelWidth.
struct TallPanel {
  int64_t count;
  MatrixBatch lu;
  int64_t first;
  int width;
  PanelMoves* moves;  // One for each item.
};

// The most rows that a device with this many processors can hold at once.
int64_t TallestPanel(DType dtype, int processors);

// Of one item with this many rows. They must be zeroed before its first panel.
int64_t MailboxBytes(DType dtype, int64_t rows);

// `pivots` are dense. A pivot that is zero, extreme or not finite stays on the diagonal, and the rest is then garbage.
cudaError_t LaunchFactorPanel(cudaStream_t stream, int processors, const TallPanel& panel, int32_t* pivots,
                              std::byte* mailboxes);

// In the other columns from `begin` on: repeats the panel's swaps if `swapped`, and finishes its rows of U up to the
// column `solved_end`.
cudaError_t LaunchFollowPanel(cudaStream_t stream, const TallPanel& panel, int64_t begin, int64_t solved_end,
                              bool swapped);

// refinement.cu. Wide matrices are float64 or complex128, and narrow ones float32 or complex64. `norms` and `scales`
// have an entry for each column of each item.

// 1-norms.
cudaError_t LaunchColumnNorms(cudaStream_t stream, int64_t count, const MatrixBatch& wide, double* norms);

// narrow = wide / scale. Where `scales` is null or a scale is 0, nothing is divided.
cudaError_t LaunchNarrow(cudaStream_t stream, int64_t count, const MatrixBatch& wide, const double* scales,
                         const MatrixBatch& narrow);

// wide += scale narrow.
cudaError_t LaunchAddWidened(cudaStream_t stream, int64_t count, const MatrixBatch& narrow, const double* scales,
                             const MatrixBatch& wide);

// Fills vectors with numbers from -1 to 1 that look random, and depend on the row alone.
cudaError_t LaunchFillWithNoise(cudaStream_t stream, int64_t count, const MatrixBatch& wide);

}  // namespace linalg::cuda
