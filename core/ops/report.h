// solve_with_report and positive_solve_with_report: x and `info` as from solve and positive_solve, and the figures that
// solvers.proto defines. Of a transposed system, they describe op(a), which is what kernels get.
//
// A kernel that does not form the inverse estimates its norm from below, by Hager's method. It solves A y = v for the
// vector v of ProbeEntry(), and then kConditionRounds times solves A^H z = y / |y| (element by element, with 1 for 0)
// and A y = v for the unit vector v where z is largest. The estimate is the largest |y| / |v|. Right-hand sides are
// scaled by |A| if that is under 1, so that a tiny matrix does not overflow them; an estimate that is not finite gives
// rcond 0.
//
// `backward_error` is 0 for a column whose residual is, and where b has no columns. Where `info` is not 0 it is NaN.
#pragma once

namespace linalg {

inline constexpr int kConditionRounds = 2;

}  // namespace linalg
