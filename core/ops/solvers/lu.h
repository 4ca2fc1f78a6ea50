// What lu_factor, lu_solve and solve share.
//
// `info` is kInfoNotFinite if the matrix or its factors hold NaN or Inf, otherwise the 1-based position of the first
// zero pivot, otherwise 0. Where it is not 0, the solution is all NaN (in both parts, if complex). NaN in b alone
// leaves it 0. One item never affects another, and `info` is set even when the matrix or b is empty.
//
// Solves and the inverse then turn a 0 into InfoNearlySingular() as conditioning.h decides, and keep their result.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/ops/info.h"
#include "core/ops/operation.h"
#include "core/tensor/error.h"

namespace linalg {

inline Transpose LuSolveTranspose(const Attributes& attributes) { return attributes.At<Transpose>("trans"); }

inline absl::Status CheckPivotsFit(int64_t rows) {
  if (rows <= std::numeric_limits<int32_t>::max()) return absl::OkStatus();
  return Error(Reason::kTooLarge, "int32 pivots allow 2^31 - 1 rows, but a has {}", rows);
}

// The counts of LAPACK Working Note 41.
inline double FactorFlops(DType dtype, double rows, double cols) {
  const double m = std::max(rows, cols);
  const double n = std::min(rows, cols);
  const double shared = m * n * n / 2 - n * n * n / 6;
  return RealFlops(dtype, shared + m * n / 2 - n * n / 2 + 2 * n / 3, shared - m * n / 2 + n / 6);
}

inline double SubstitutionFlops(DType dtype, double n, double right_hand_sides) {
  return RealFlops(dtype, right_hand_sides * n * n, right_hand_sides * (n * n - n));
}

}  // namespace linalg
