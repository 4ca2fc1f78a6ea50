// Narrow bands, with an item in each SIMD lane or one at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/algorithms/band/systems.h"
#include "core/cpu/item_by_item.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types.
template <class T>
struct NarrowBands {
  // How many items go together, or 0 if the systems do not suit this path.
  static int64_t GroupSize(const algorithms::BandSystems& systems);
  static int64_t ScratchBytes(const algorithms::BandSystems& systems);

  // As an InterleavedKernel does, but one item may take long.
  static void Solve(Team& team, const algorithms::BandSystems& systems, Interval items, std::byte* scratch, Redo redo);
};

}  // namespace linalg::cpu
