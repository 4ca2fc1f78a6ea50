// Cholesky and substitution with small matrices, one to a SIMD lane.
#pragma once

#include <cstddef>

#include "core/cpu/interleaved/lu.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types. Each is called as InterleavedLu's operations are, with as much
// scratch.
template <class T>
struct InterleavedTriangles {
  using Redo = typename InterleavedLu<T>::Redo;

  static void Cholesky(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void CholeskySolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void PositiveSolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void TriangularSolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
};

}  // namespace linalg::cpu
