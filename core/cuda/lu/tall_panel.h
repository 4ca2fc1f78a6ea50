// The two steps of a large LU that are not products, for row-major matrices in place. Also included by .cu files, so
// C++17.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/cuda/lu/launchers.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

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

// Repeats the panel's swaps in all other columns, and finishes its rows of U up to the column `solved_end`.
cudaError_t LaunchFollowPanel(cudaStream_t stream, const TallPanel& panel, int64_t solved_end);

// Finishes those rows from the column `begin` on.
cudaError_t LaunchSolvePanelRows(cudaStream_t stream, const TallPanel& panel, int64_t begin);

}  // namespace linalg::cuda
