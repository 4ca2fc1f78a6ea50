// The checks of checks.h for the dense operations beyond LU. Operands have one batch axis, which is not broadcast.
#pragma once

#include "tests/conformance/checks.h"

namespace linalg::conformance {

// |L L^H - A| / (n |A| u) < 30 in the 1-norm, with a real and positive diagonal and zeros above it.
AssertionResult IsCholeskyFactor(const Tensor& l, const Tensor& a);

// |I - X A| / (n |A| |X| u) < 30 in the 1-norm.
AssertionResult IsInverse(const Tensor& x, const Tensor& a);

// For each column of b, with r = b - A x and s = |b| + sum |a_j| |x_j| in the 2-norm: |a_j^H r| / (|a_j| s u) is below
// 30 max(1, sqrt(m / 256)) for each column a_j. Unlike LAPACK's ratio, it ignores the columns' scales and stays sharp
// for a tall matrix.
AssertionResult IsLeastSquaresSolution(const Tensor& x, const Tensor& a, const Tensor& b);
// The same bound on |r| / (s u), for a system that has a solution.
AssertionResult IsConsistentSolution(const Tensor& x, const Tensor& a, const Tensor& b);

// Of well-conditioned matrices: within 30 n u of elimination in long double.
AssertionResult AreDeterminants(const Tensor& det, const Tensor& a);
AssertionResult AreLogDeterminants(const Tensor& sign, const Tensor& logabsdet, const Tensor& a);

// Within a factor of 10 of 1 / (|A| |inverse of A|), unless both are below epsilon.
AssertionResult AreReciprocalConditions(const Tensor& rcond, const Tensor& a);

// The definition in solvers.proto, up to 1% and the rounding of a residual.
AssertionResult AreBackwardErrors(const Tensor& errors, const Tensor& x, const Tensor& a, const Tensor& b);

// At least the error of x, and within a factor of 10 of what core/ops/solvers/report.h estimates, unless that is above
// 0.1.
AssertionResult AreErrorBounds(const Tensor& bounds, const Tensor& x, const Tensor& a, const Tensor& b);

}  // namespace linalg::conformance
