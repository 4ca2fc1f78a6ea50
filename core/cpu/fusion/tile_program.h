#pragma once

#include <vector>

#include "core/cpu/fusion/tile.h"

namespace linalg::cpu {

// Where a group's values lie in the memory of a tile. Sizes and offsets are for one item.
struct TileLayout {
  // Absent if tiles cannot compute the group.
  static std::optional<TileLayout> Of(const fusion::Group& group);

  fusion::Group group;  // With nodes that load operands.
  std::vector<bool> is_load;
  std::vector<int64_t> offsets;  // By node. That of a total is among a tile's partials, and is not for one item.
  int64_t item_bytes = 0;
  int64_t partial_bytes = 0;
  int64_t transposed_elements = 0;
};

// Whether a tile can compute the node.
bool IsTileable(const fusion::Node& node);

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
