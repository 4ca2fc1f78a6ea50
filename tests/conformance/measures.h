// The arithmetic that checks are made of.
#pragma once

#include <gtest/gtest.h>

#include <complex>
#include <cstdint>

#include "tests/conformance/tensor.h"

namespace linalg::conformance {

// Wide enough in range that squares of doubles neither overflow nor vanish.
using Real = long double;
using Wide = std::complex<Real>;

Real Modulus(Wide z);
// Conjugates nothing.
Wide Dot(DType dtype, const Scalar* a, const Scalar* b, int64_t count);
const Scalar* Row(const Tensor& tensor, int64_t item, int64_t row);
Real OneNorm(const Tensor& a, int64_t item);

// Keeps NaN, which then fails every comparison with a bound.
Real Ratio(Real error, Real scale);
double UnitRoundoff(DType dtype);

testing::AssertionResult HasShape(const Tensor& tensor, const Dims& shape);

}  // namespace linalg::conformance
