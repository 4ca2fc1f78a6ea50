// lu_factor: P a = L U by partial pivoting, as LAPACK's getrf.
//
// Pivots are 1-based row swaps, with k <= pivots[k] <= m even for NaN input. The first largest entry wins, and a
// complex one is measured by |re| + |im|. A zero pivot skips its scaling and the factorization goes on.
#include "core/ops/registry.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& /*attributes*/, Binding& binding) {
  binding.size('r') = std::min(binding.size('m'), binding.size('n'));
  binding.item_flops = FactorFlops(binding.dtype, binding.size('m'), binding.size('n'));
  return CheckPivotsFit(binding.size('m'));
}

}  // namespace

const Operation& LuFactorOperation() {
  static const Operation kOperation{.name = "lu_factor",
                                    .signature = Signature("a(m,n) -> lu(m,n) pivots(r):i32 info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
