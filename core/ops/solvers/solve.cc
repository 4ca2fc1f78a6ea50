// solve: op(a) x = b, as LAPACK's gesv on op(a).
//
// Kernels get a already transposed, with `conjugate` set as needed. `info` is as in lu.h.
#include "core/ops/registry.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& /*attributes*/, Binding& binding) {
  const int64_t n = binding.size('n');
  binding.first_operand_flops = FactorFlops(binding.dtype, n, n);
  binding.item_flops = binding.first_operand_flops + SubstitutionFlops(binding.dtype, n, binding.size('k'));
  return absl::OkStatus();
}

}  // namespace

const Operation& SolveOperation() {
  static const Operation kOperation{.name = "solve",
                                    .signature = Signature("a(n,n)^trans b(n,k?) -> x(n,k?) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
