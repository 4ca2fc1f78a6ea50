// Band matrices for the tests of solve_banded.
#pragma once

#include <cstdint>

#include "tests/conformance/tensor.h"

namespace linalg::conformance {

struct Bandwidths {
  int64_t lower;
  int64_t upper;
};

// In SciPy's layout, with NaN in the corners.
struct Bands {
  // `entry` is asked only within the band.
  static Bands Generate(DType dtype, const Dims& batch, int64_t n, Bandwidths widths, const Tensor::Formula& entry);
  // Each row and column has a dominant entry, which is seldom on the diagonal, so pivots come from all of the band.
  static Bands WellConditioned(Random& random, DType dtype, const Dims& batch, int64_t n, Bandwidths widths);
  // The narrowest that holds a batch of square matrices.
  static Bands Of(const Tensor& dense);

  int64_t order() const { return ab.cols(); }
  bool Holds(int64_t i, int64_t j) const {
    return i >= 0 && i < order() && j >= 0 && j < order() && i - j <= widths.lower && j - i <= widths.upper;
  }
  Scalar& at(int64_t item, int64_t i, int64_t j) { return ab.at(item, widths.upper + i - j, j); }
  Scalar at(int64_t item, int64_t i, int64_t j) const { return Holds(i, j) ? ab.at(item, widths.upper + i - j, j) : 0; }

  // The same matrices, stored with diagonals of zeros.
  Bands Widened(Bandwidths wider) const;
  // The right-hand sides whose solutions are all ones.
  Tensor RowSums() const;

  Tensor ab;
  Bandwidths widths;
};

}  // namespace linalg::conformance
