// add: alpha a + beta b, element by element.
//
// An absent coefficient is 1, and its operand is added as it is. A coefficient of 0 drops its term, even a NaN.
#include "core/ops/registry.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& /*attributes*/, Binding& binding) {
  const double elements = static_cast<double>(binding.size('m')) * binding.size('n');
  const int coefficients = (binding.operands[2] ? 1 : 0) + (binding.operands[3] ? 1 : 0);
  binding.item_flops = RealFlops(binding.dtype, coefficients * elements, elements);
  return absl::OkStatus();
}

}  // namespace

const Operation& AddOperation() {
  static const Operation kOperation{.name = "add",
                                    .signature = Signature("a(m,n) b(m,n) [alpha(m,n)] [beta(m,n)] -> c(m,n)"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .elementwise = true,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
