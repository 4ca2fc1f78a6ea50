// A tile is some consecutive items of a group, few enough to stay in a core's cache. Its values are interleaved: the
// items are their last axis, so every loop runs over items, whatever the shape of the core.
#pragma once

#include <functional>
#include <optional>

#include "core/backend/fusion.h"

namespace linalg::cpu {

struct Tile {
  std::span<std::byte* const> buffers;
  std::byte* memory = nullptr;    // This thread's, for values.
  std::byte* scratch = nullptr;   // This thread's, for kernels.
  std::byte* partials = nullptr;  // This tile's, for totals.
  int64_t first = 0;              // Of its items.
  DeviceStream* stream = nullptr;
  IndexGuard guard;
};

// Where a tile has an array.
struct TileArray {
  enum class Home { kMemory, kScratch, kPartials, kBuffer };

  std::byte* In(const Tile& tile) const {
    const int64_t width = SizeOf(view.dtype);
    if (home == Home::kBuffer) return tile.buffers[start] + (view.offset + tile.first * item_stride) * width;
    return (home == Home::kMemory    ? tile.memory
            : home == Home::kScratch ? tile.scratch
                                     : tile.partials) +
           start + view.offset * width;
  }

  Home home = Home::kMemory;
  int64_t start = 0;        // The number of a buffer, and otherwise an offset in bytes.
  View view;                // The core's axes, and then the items.
  int64_t item_stride = 1;  // In a buffer.
};

using TileStep = std::function<absl::Status(const Tile&)>;

}  // namespace linalg::cpu
