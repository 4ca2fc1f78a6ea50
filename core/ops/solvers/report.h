// solve_with_report and positive_solve_with_report: x and `info` as from solve and positive_solve, and the figures that
// solvers.proto defines. Of a transposed system, they describe op(a), which is what kernels get.
//
// A kernel that does not form the inverse estimates its norm from below, by Hager's method. It solves A y = v for the
// vector v of ProbeEntry(), and then kConditionRounds times solves A^H z = y / |y| (element by element, with 1 for 0)
// and A y = v for the unit vector v where z is largest. The estimate is the largest |y| / |v|. Right-hand sides are
// scaled by |A| if that is under 1, so that a tiny matrix does not overflow them; an estimate that is not finite gives
// rcond 0.
//
// `backward_error` is 0 for a column whose residual is, and where b has no columns. Where x is not computed it is NaN.
//
// `error_bound` is the largest entry of |inverse of A| w, with the weights w = 2 r + (n + 1) epsilon |A| x, of which
// the second term covers the rounding of the residual. Here x and r hold each row's largest modulus in the solution and
// in the residual, once every column of both is divided by the solution's largest, so that one estimate serves all
// columns. That is Hager's method again: kConditionRounds times it solves A z = w s, where s is at first the vector of
// ProbeEntry(), and then A^H y = v for the unit vector v where z is largest, but for the last round's. The estimate is
// the largest sum of |y| w, and y / |y| is the next s. Right-hand sides are scaled as above, and the weights by the
// reciprocal.
//
// This header is also included by .cu files.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/ops/info.h"
#include "core/ops/solvers/conditioning.h"

namespace linalg {

inline constexpr int kConditionRounds = 2;

// The factors of r and of |A| x in the weights.
inline constexpr int kResidualWeight = 2;
template <class Real>
LINALG_HOST_DEVICE constexpr double RoundingWeight(int64_t order) {
  return static_cast<double>(order + 1) * conditioning::kEpsilon<Real>;
}

// An estimate of NaN has overflowed, unless x is to blame.
LINALG_HOST_DEVICE inline double ErrorBound(int32_t info, double backward_error, double estimate) {
  if (info > 0) return INFINITY;
  if (std::isnan(backward_error)) return NAN;
  return std::isnan(estimate) ? INFINITY : estimate;
}

}  // namespace linalg
