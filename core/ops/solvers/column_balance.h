// Keeps the inverse of a matrix with columns of very different sizes in range. Also included by .cu files.
//
// Kernels find the inverse row by row, which multiplies entries of one column of U by the reciprocal of another. Where
// that could overflow or vanish, they divide each column of U by a power of two, and then the same row of the inverse.
// Both steps are exact.
#pragma once

#include <cstdint>
#include <limits>

#include "core/tensor/host_device.h"

namespace linalg {

// The binary exponents of some numbers: first of the pivots, and if those are far apart, of each column's largest
// entry.
template <class Real>
struct ExponentRange {
  static constexpr int kMost = std::numeric_limits<Real>::max_exponent - 2;
  static constexpr int kWidest = kMost / 2;  // Of a range that needs no scaling.

  LINALG_HOST_DEVICE void Include(int exponent) {
    if (exponent < lowest) lowest = exponent;
    if (exponent > highest) highest = exponent;
  }

  LINALG_HOST_DEVICE bool IsWide() const { return highest - lowest > kWidest; }

  // The power of two to divide a column by, which takes it to the middle of the range.
  LINALG_HOST_DEVICE int PowerFor(int exponent) const {
    const int power = exponent - (lowest + highest) / 2;
    return power < -kMost ? -kMost : power > kMost ? kMost : power;
  }

  int lowest = INT16_MAX;
  int highest = INT16_MIN;
};

}  // namespace linalg
