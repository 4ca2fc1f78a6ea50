#pragma once

#include <optional>
#include <vector>

#include "core/backend/fusion.h"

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

// The reduction that merges a total's partials; or empty. Partial sums of a narrow type would lose range and digits.
std::string_view MergerOf(const fusion::Node& node);

// Whether its result goes straight to its output, which is interleaved as it is.
bool IsWrittenInPlace(const fusion::Node& node);

}  // namespace linalg::cpu
