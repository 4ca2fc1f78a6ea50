// Tiny products, one to a SIMD lane.
#pragma once

#include <cstdint>

#include "core/cpu/matrix.h"

namespace linalg::cpu {

// result = alpha a b + beta c, for batches of matrices that are not empty. alpha is not 0, and c is not read if beta
// is. Instantiated for the four full-precision types.
template <class T>
struct InterleavedProduct {
  void Run(Interval items) const;

  T alpha;
  MatrixBatch a;
  MatrixBatch b;
  T beta;
  MatrixBatch c;
  MatrixBatch result;
};

}  // namespace linalg::cpu
