// The checks that have no residual to go by, and so eliminate again in long double.
#pragma once

#include "core/verify/check.h"

namespace linalg::verify {

// The relative error over n u, and for Purpose::kTiming also over what the last pivots have lost to cancellation. A
// logarithm gets its own rounding too.
Real DetError(const Item& item);
Real SlogdetError(const Item& item);

// What a solve reports of a x = b. It takes n^3 steps.
class ExactReport {
 public:
  ExactReport(const Matrix& a, const Matrix& x, const Matrix& b);

  // The definition in solvers.proto, up to 1% and the rounding of a residual.
  bool IsBackwardError(Real found) const;
  // Within a factor of 10 of 1 / (|a| |inverse of a|) in the 1-norm, unless both are below epsilon.
  bool IsRcond(Real found) const;
  // At least the error of x, and within a factor of 10 of what core/ops/solvers/report.h estimates, unless that is
  // above 0.1.
  bool IsErrorBound(Real found) const;

 private:
  double epsilon_;
  Real backward_error_ = 0;
  Real rcond_ = 1;
  Real forward_error_ = 0;
  Real error_bound_ = 0;
};

}  // namespace linalg::verify
