// Families of test matrices. Each `shape` is a batch's axes, then rows and columns.
#pragma once

#include <cstdint>

#include "tests/conformance/tensor.h"

namespace linalg::conformance {

// These three have small condition numbers at any size.
Tensor PositiveDefinite(Random& random, DType dtype, const Dims& shape);
// In either triangle, with its own diagonal or with ones.
Tensor WellConditionedTriangles(Random& random, DType dtype, const Dims& shape);
// Square or tall. Elimination swaps rows at nearly every step.
Tensor WellConditioned(Random& random, DType dtype, const Dims& shape);

// Singular values from 1 down to 1 / condition, hidden by random reflections on both sides.
Tensor WithCondition(Random& random, DType dtype, int64_t n, double condition);
Tensor PositiveWithCondition(Random& random, DType dtype, int64_t n, double condition);

Tensor Hilbert(DType dtype, int64_t n);

// `diagonal`, with `below` and `above` beside it.
Tensor Tridiagonal(DType dtype, const Dims& shape, double below, double diagonal, double above);

// With `filler` outside the triangle.
Tensor TriangleOf(const Tensor& a, Triangle triangle, Scalar filler);
Tensor WithDiagonal(Tensor a, Scalar value);
// A Hermitian matrix, with NaN wherever an operation must not look.
Tensor StoredHermitian(const Tensor& a, Triangle triangle);

// Of operands with the same batch, rounded once.
Tensor Multiplied(const Tensor& a, const Tensor& b);

}  // namespace linalg::conformance
