// Small real systems, solved one to a SIMD lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/cpu/matrix.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cpu {

// Instantiated for float and double.
template <class T>
struct LaneSolver {
  // How many systems are solved at once.
  static int64_t Lanes();

  static int64_t ScratchBytes(int64_t order, int64_t right_hand_sides);

  // Solves a x = b for `items`, none of them empty; `scratch` is aligned to 64 bytes. Calls redo(item) for each one
  // whose x is meaningless because a pivot was zero, extreme or not finite. The `info` of all others is 0.
  static void Solve(const MatrixBatch& a, const MatrixBatch& b, const MatrixBatch& x, Interval items,
                    std::byte* scratch, absl::FunctionRef<void(int64_t)> redo);
};

// The instruction set in use, such as "AVX2".
const char* SimdTargetName();

}  // namespace linalg::cpu
