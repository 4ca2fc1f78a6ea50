// Solves with reports for small matrices, one to a SIMD lane.
#pragma once

#include <cstddef>

#include "core/cpu/lane_lu.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types. Each is called as LaneLu's operations are, with the scratch for twice
// the right-hand sides. Items whose norms are far from 1 are redone too.
template <class T>
struct LaneReport {
  using Redo = typename LaneLu<T>::Redo;

  static void General(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void Positive(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
};

}  // namespace linalg::cpu
