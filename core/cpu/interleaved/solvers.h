// Factorizations and solves of small square matrices, one to a SIMD lane. Each struct is instantiated for the four
// full-precision types.
#pragma once

#include "core/cpu/interleaved/matrix.h"
#include "core/cpu/item_by_item.h"

namespace linalg::cpu {

template <class T>
struct InterleavedLu {
  // For Invert, the identity counts as right-hand sides.
  static InterleavedKernel Factor, Substitute, Solve, Determinant, Invert;
};

template <class T>
struct InterleavedTriangles {
  static InterleavedKernel Cholesky, CholeskySolve, PositiveSolve, TriangularSolve;
};

// Items whose norms are far from 1 are redone too.
template <class T>
struct InterleavedReport {
  // For the residuals, the matrix itself and the weights of the error bound.
  static constexpr int64_t SpareColumns(int64_t order, int64_t columns) { return columns + order + 1; }

  static InterleavedKernel General, Positive;
};

// An odd number of elements, so that those of a column fall into different sets of the cache.
inline int64_t RowLength(int64_t width) { return width | 1; }

// The path through `kernel`, if the first operand and the batch suit it.
template <class T>
InterleavedPath Interleave(const KernelCall& call, InterleavedKernel* kernel, int64_t right_hand_sides = 0,
                           int64_t spare_columns = 0) {
  const int64_t n = call.operands[0].rows;
  if (n != call.operands[0].cols || right_hand_sides > kInterleavedRightHandSides) return {};
  if (!SuitsInterleaving(n, kInterleavedLuOrder, call.count, kLanes<T>)) return {};
  const int64_t elements = (n + 1) * RowLength(n + right_hand_sides + spare_columns);  // The last row is for pivots.
  return {kernel, kLanes<T>, RoundUp(InterleavedMatrix<T>::Bytes(elements), kHostAlignment)};
}

}  // namespace linalg::cpu
