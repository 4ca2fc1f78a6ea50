// The checks of core/verify, for the tests' tensors. Each covers every item, and fails on a wrong shape and on NaN.
#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "core/verify/check.h"
#include "tests/conformance/tensor.h"

namespace linalg::conformance {

using testing::AssertionResult;
using Operands = std::vector<std::optional<Tensor>>;

// Whether the operation's check accepts every item. Each tensor is a batch of matrices, and the operands broadcast to
// the first result's.
AssertionResult Passes(std::string_view operation, const Operands& operands, const std::vector<Tensor>& results,
                       const verify::Options& options = {}, const verify::Csr* pattern = nullptr,
                       verify::Purpose purpose = verify::Purpose::kTesting, int64_t most_columns = INT64_MAX);

AssertionResult HasShape(const Tensor& tensor, const Dims& shape);

// The same dtype, shape and values, where NaN equals NaN and 0 equals -0. With `epsilons`, each value may be off by so
// many epsilons of its own size.
AssertionResult Matches(const Tensor& actual, const Tensor& expected, double epsilons = 0);

// The same dtype and shape, and no value further than `tolerance` from the expected one.
AssertionResult IsNear(const Tensor& actual, const Tensor& expected, double tolerance);

// These broadcast their operands.
AssertionResult IsProduct(const Tensor& result, Scalar alpha, const Tensor& a, const Tensor& b, Scalar beta,
                          const std::optional<Tensor>& c);
// Of the operands of `add`.
AssertionResult IsSum(const Tensor& result, const Operands& operands);
AssertionResult IsSolution(const Tensor& x, const Tensor& a, const Tensor& b);

// k <= pivots[k] <= rows, counting from 1.
AssertionResult ArePivots(const Tensor& pivots, const Tensor& a);
// Reference LAPACK's pivots for a real `a`, up to the first step whose winner is a matter of rounding.
AssertionResult ArePivotsOfLapack(const Tensor& pivots, const Tensor& a);

AssertionResult IsFactorization(const Tensor& lu, const Tensor& pivots, const Tensor& a);
AssertionResult IsCholeskyFactor(const Tensor& l, const Tensor& a);
AssertionResult IsInverse(const Tensor& x, const Tensor& a);
AssertionResult IsLeastSquaresSolution(const Tensor& x, const Tensor& a, const Tensor& b);
// Of one system that has a solution, whose residual must then be as small as least squares makes its projections.
AssertionResult IsConsistentSolution(const Tensor& x, const Tensor& a, const Tensor& b);
AssertionResult AreDeterminants(const Tensor& det, const Tensor& a);
AssertionResult AreLogDeterminants(const Tensor& sign, const Tensor& logabsdet, const Tensor& a);

// See verify::ExactReport.
AssertionResult AreReciprocalConditions(const Tensor& rcond, const Tensor& a);
AssertionResult AreBackwardErrors(const Tensor& errors, const Tensor& x, const Tensor& a, const Tensor& b);
AssertionResult AreErrorBounds(const Tensor& bounds, const Tensor& x, const Tensor& a, const Tensor& b);

}  // namespace linalg::conformance
