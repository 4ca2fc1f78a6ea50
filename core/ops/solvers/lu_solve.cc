// lu_solve: op(A) x = b from the factors of A, as LAPACK's getrs.
//
// Kernels get `lu` as stored and read LuSolveTranspose(). Any pivot from 1 to n is a valid swap. `info` describes the
// factors, as in lu.h.
#include "core/ops/registry.h"
#include "core/ops/solvers/lu.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& /*attributes*/, Binding& binding) {
  const int64_t n = binding.size('n');
  binding.index_rule = IndexRule{.operand = 1, .count = n, .lowest = 1, .highest = n};
  binding.item_flops = SubstitutionFlops(binding.dtype, n, binding.size('k'));
  return absl::OkStatus();
}

}  // namespace

const Operation& LuSolveOperation() {
  static const Operation kOperation{.name = "lu_solve",
                                    .signature = Signature("lu(n,n) pivots(n):i32 b(n,k?) -> x(n,k?) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
