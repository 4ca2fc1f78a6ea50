// Solves with reports for small matrices, one to a SIMD lane.
#pragma once

#include <cstddef>

#include "core/cpu/interleaved/lu.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types. Each is called as InterleavedLu's operations are, with the scratch
// for SpareColumns() more right-hand sides. Items whose norms are far from 1 are redone too.
template <class T>
struct InterleavedReport {
  using Redo = typename InterleavedLu<T>::Redo;

  // For the residuals, the matrix itself and the weights of the error bound.
  static constexpr int64_t SpareColumns(int64_t order, int64_t columns) { return columns + order + 1; }

  static void General(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void Positive(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
};

}  // namespace linalg::cpu
