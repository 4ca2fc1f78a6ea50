// inverse: x with a small residual x a - I, as from LAPACK's getrf and getri. `info` is as in lu.h.
//
// Kernels first scale columns of very different sizes, as column_balance.h says.
#include "core/ops/registry.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& /*attributes*/, Binding& binding) {
  const double n = binding.size('n');
  const double cubic = 2 * n * n * n / 3;
  binding.item_flops = FactorFlops(binding.dtype, n, n) +
                       RealFlops(binding.dtype, cubic + n * n / 2 + 5 * n / 6, cubic - 3 * n * n / 2 + 5 * n / 6);
  return absl::OkStatus();
}

}  // namespace

const Operation& InverseOperation() {
  static const Operation kOperation{.name = "inverse",
                                    .signature = Signature("a(n,n) -> x(n,n) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
