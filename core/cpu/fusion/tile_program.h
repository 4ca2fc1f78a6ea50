#pragma once

#include <vector>

#include "core/cpu/fusion/tile.h"
#include "core/cpu/fusion/tile_layout.h"

namespace linalg::cpu {

// The steps that compute a tile of so many items, most of them by the operations' own kernels.
struct TileProgram {
  // The kernels run on one thread, and outlive it.
  TileProgram(const TileLayout& layout, const KernelTable& kernels, int64_t items);

  std::vector<TileStep> steps;
  int64_t scratch_bytes = 0;
};

// Merges the partials of each total, which start at `tile.partials`, into its output.
absl::Status FinishTotals(const TileLayout& layout, const KernelTable& kernels, int64_t tiles, const Tile& tile);

}  // namespace linalg::cpu
