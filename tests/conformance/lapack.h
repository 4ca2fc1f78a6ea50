// Netlib's reference LAPACK, on one matrix at a time.
#pragma once

#include <vector>

#include "tests/conformance/tensor.h"

namespace linalg::conformance {

struct LapackFactors {
  Tensor lu;
  std::vector<int> pivots;
  int info = 0;
};

// For a real matrix, in its own precision.
LapackFactors LapackGetrf(const Tensor& a);

// As qr_raw gives them.
struct LapackReflectors {
  Tensor h;
  Tensor tau;
};

// In double precision, and then rounded.
LapackReflectors LapackGeqrf(const Tensor& a);

Tensor LapackLaswp(const Tensor& a, int k1, int k2, const std::vector<int>& pivots, int increment);

}  // namespace linalg::conformance
