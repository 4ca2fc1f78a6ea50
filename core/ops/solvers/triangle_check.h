// inspect_triangles: whether reading only the lower triangle of a square matrix, which is not empty, would be a
// mistake. The engine runs it ahead of a step whose caller has not named a triangle. Also included by .cu files.
//
// Kernels gather TriangleEvidence from each pair of mirrored entries, and write its Fault(). The attribute `hermitian`
// says whether the triangle stands for a Hermitian matrix.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/tensor/host_device.h"

namespace linalg {

enum TriangleFault : uint8_t { kNoTriangleFault, kEmptyTriangle, kNotHermitian };

// As large as an int32, so that a kernel can gather it in its result.
struct alignas(4) TriangleEvidence {
  // The arguments are the magnitudes of the two entries, and of the difference that a Hermitian matrix would not have.
  // `scale` gives the geometric mean of the two diagonal entries, and is seldom called. NaN and Inf are no evidence.
  template <class Real, class Scale>
  LINALG_KERNEL_CODE void NotePair(Real lower, Real upper, Real difference, const Scale& scale) {
    lower_filled |= lower != 0;
    upper_filled |= upper > 0 && std::isfinite(upper);
    if (difference > kTolerance<Real> * lower && std::isfinite(difference)) {
      differs |= difference > kTolerance<Real> * scale();
    }
  }

  template <class Real>
  LINALG_KERNEL_CODE void NoteDiagonal(Real real, Real imaginary) {
    complex_diagonal |= std::abs(imaginary) > kTolerance<Real> * std::abs(real) && std::isfinite(imaginary);
  }

  LINALG_HOST_DEVICE TriangleFault Fault(bool hermitian) const {
    const bool unsymmetric = upper_filled && differs;
    if (!lower_filled && (hermitian ? unsymmetric : upper_filled)) return kEmptyTriangle;
    return hermitian && (unsymmetric || complex_diagonal) ? kNotHermitian : kNoTriangleFault;
  }

  // About the root of epsilon, since sums and inverses that are Hermitian in theory differ by far more than epsilon.
  template <class Real>
  static constexpr Real kTolerance = std::is_same_v<Real, float> ? 0x1.6p-12 : 0x1p-26;

  bool lower_filled = false;
  bool upper_filled = false;
  bool differs = false;
  bool complex_diagonal = false;
};

}  // namespace linalg
