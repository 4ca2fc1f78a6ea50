// How results are judged: LAPACK's test ratios, from plain loops in long double that share no code with a back end.
// Each check covers every item, broadcasts its operands, and fails on a wrong shape and on NaN.
#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "tests/conformance/tensor.h"

namespace linalg::conformance {

using testing::AssertionResult;

// The same dtype, shape and values, where NaN equals NaN and 0 equals -0. With `epsilons`, each value may be off by so
// many epsilons of its own size.
AssertionResult Matches(const Tensor& actual, const Tensor& expected, double epsilons = 0);

// |result - exact| / (eps (|alpha| sum |a||b| + |beta||c|)) < 16 max(1, sqrt(k / 256)) for each element. Half types get
// float32's eps, and one rounding to the result's dtype.
AssertionResult IsProduct(const Tensor& result, Scalar alpha, const Tensor& a, const Tensor& b, Scalar beta,
                          const std::optional<Tensor>& c);

struct Term {
  Tensor coefficient;
  Tensor operand;
};

// The same ratio, below 4, for a sum of element-wise products.
AssertionResult IsSum(const Tensor& result, const std::vector<Term>& terms);

// k <= pivots[k] <= rows, counting from 1.
AssertionResult ArePivots(const Tensor& pivots, const Tensor& a);

// |P'LU - A| / (n |A| u) < 30 max(1, n / 1024) in the 1-norm, with multipliers no larger than partial pivoting allows.
AssertionResult IsFactorization(const Tensor& lu, const Tensor& pivots, const Tensor& a);

// Reference LAPACK's pivots for a real `a`, up to the first step whose winner is a matter of rounding.
AssertionResult ArePivotsOfLapack(const Tensor& pivots, const Tensor& a);

// |b - A x| / (|A| |x| u) < 30 max(1, n / 1024) in the 1-norm, for each column.
AssertionResult IsSolution(const Tensor& x, const Tensor& a, const Tensor& b);

}  // namespace linalg::conformance
