// cholesky, cholesky_solve and positive_solve, as LAPACK's potrf, potrs and posv.
//
// Kernels get the matrix as stored and read StoredTriangle(). In factoring, `info` is kInfoNotFinite only if that
// triangle holds NaN or Inf: a pivot that overflows, or turns NaN, from finite input is one that is not positive.
// `info` is set even when the matrix or b is empty. The solves give InfoNearlySingular() as in lu.h.
#include "core/ops/registry.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {
namespace {

template <bool kFactors, bool kSolves>
absl::Status Complete(const Attributes& attributes, Binding& binding) {
  CheckDefaultTriangle(attributes, StoredTriangle(attributes), /*hermitian=*/kFactors, binding);
  const int64_t n = binding.size('n');
  if (kFactors) binding.item_flops = CholeskyFlops(binding.dtype, n);
  if (kSolves) {
    binding.first_operand_flops = binding.item_flops;
    binding.item_flops += SubstitutionFlops(binding.dtype, n, binding.size('k'));
  }
  return absl::OkStatus();
}

}  // namespace

const Operation& CholeskyOperation() {
  static const Operation kOperation{.name = "cholesky",
                                    .signature = Signature("a(n,n) -> c(n,n) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete</*kFactors=*/true, /*kSolves=*/false>};
  return kOperation;
}

const Operation& CholeskySolveOperation() {
  static const Operation kOperation{.name = "cholesky_solve",
                                    .signature = Signature("c(n,n) b(n,k?) -> x(n,k?) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete</*kFactors=*/false, /*kSolves=*/true>};
  return kOperation;
}

const Operation& PositiveSolveOperation() {
  static const Operation kOperation{.name = "positive_solve",
                                    .signature = Signature("a(n,n) b(n,k?) -> x(n,k?) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete</*kFactors=*/true, /*kSolves=*/true>};
  return kOperation;
}

}  // namespace linalg
