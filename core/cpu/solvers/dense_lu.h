// LU of one matrix of any size, with the semantics of core/ops/solvers/lu.h whatever it holds.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cpu/matrix.h"
#include "core/cpu/team.h"
#include "core/ops/attributes.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types.
template <class T>
struct DenseLu {
  // Of Factor(). It looks only at the sizes and strides of `lu`.
  static int64_t ScratchBytes(const Matrix<T>& lu);

  // Writes the factors of `a` to `lu`, which may be `a` and has contiguous rows or columns, and min(rows, cols) pivots.
  // Returns `info`. `scratch` is aligned to 64 bytes.
  static int32_t Factor(Team& team, Matrix<const T> a, Matrix<T> lu, int32_t* pivots, std::byte* scratch);

  // The `info` of factors.
  static int32_t Inspect(Team& team, Matrix<const T> lu);

  // Solves op(A) x = b. x has contiguous rows or columns.
  static void Substitute(Team& team, Matrix<const T> lu, Matrix<const int32_t> pivots, Transpose transpose,
                         Matrix<const T> b, Matrix<T> x);

  // From finite factors with no zero pivot, which it may scale. x has contiguous rows or columns, and `powers` has room
  // for a row.
  static void Invert(Team& team, Matrix<T> factors, Matrix<const int32_t> pivots, Matrix<T> x, int* powers);
};

}  // namespace linalg::cpu
