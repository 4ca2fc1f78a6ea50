// det and slogdet, from the factors that lu_factor gives. `info` is as in lu.h.
//
// Where it is positive, det and sign are 0 and logabsdet is -Inf; where it is negative, all are NaN. Kernels keep the
// product's exponent apart, so that no partial product overflows or underflows. An empty matrix has the determinant 1.
//
// Cancellation in single precision would cost digits that the result has room for, so back ends compute it in double.
#include "core/ops/registry.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& /*attributes*/, Binding& binding) {
  binding.item_flops = FactorFlops(binding.dtype, binding.size('n'), binding.size('n'));
  return absl::OkStatus();
}

}  // namespace

const Operation& DetOperation() {
  static const Operation kOperation{.name = "det",
                                    .signature = Signature("a(n,n) -> det() info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

const Operation& SlogdetOperation() {
  static const Operation kOperation{.name = "slogdet",
                                    .signature = Signature("a(n,n) -> sign() logabsdet():real info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
