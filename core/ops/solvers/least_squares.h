// least_squares, by Householder QR. Every back end follows these steps, so that they flag the same items.
//
// 1. `info` is kInfoNotFinite if a holds NaN or Inf. Each column of a and of b is scaled by the power of two that
//    brings its largest part to about 1, so that no square overflows or underflows.
// 2. S is R with its columns divided by the lengths of a's. `info` is the first k whose |S(k,k)| is not above the
//    tolerance.
// 3. If there is none, S^H y = the vector of ProbeEntry() and S z = y. `info` is n unless |y| > tolerance |z|.
//
// `info` is set even when b is empty. With n = 0 it is 0.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/ops/attributes.h"
#include "core/tensor/dtype.h"

namespace linalg {

inline double RankTolerance(const Attributes& attributes, DType dtype, int64_t rows) {
  const double epsilon = RealDTypeOf(dtype) == DType::kFloat32 ? std::numeric_limits<float>::epsilon()
                                                               : std::numeric_limits<double>::epsilon();
  return attributes.Get<double>("tolerance").value_or(4 * std::sqrt(rows) * epsilon);
}

}  // namespace linalg
