// LU of small square matrices, one to a SIMD lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/backend/backend.h"
#include "core/cpu/matrix.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types.
//
// Each operation computes `items` of a call that has no empty operand, in `scratch` aligned to 64 bytes, and sets
// their `info` to 0. It then calls redo(item) for each one whose results are meaningless, because a pivot was zero or
// extreme or something was not finite, or that may be singular to working precision.
template <class T>
struct InterleavedLu {
  using Redo = absl::FunctionRef<void(int64_t)>;

  static int64_t ScratchBytes(int64_t order, int64_t right_hand_sides);

  static void Factor(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void Substitute(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void Solve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  static void Determinant(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
  // The identity counts as right-hand sides.
  static void Invert(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);
};

}  // namespace linalg::cpu
