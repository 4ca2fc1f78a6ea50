// triangular_solve: op(T) x = b, as LAPACK's trtrs.
//
// Kernels get a already transposed, with `conjugate` set as needed, and read SolvedTriangle(). Subnormal and huge
// diagonal entries work. `info` is set even when the matrix or b is empty.
#include "core/ops/registry.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& attributes, Binding& binding) {
  CheckDefaultTriangle(attributes, SolvedTriangle(attributes), /*hermitian=*/false, binding);
  binding.item_flops = SubstitutionFlops(binding.dtype, binding.size('n'), binding.size('k')) / 2;
  return absl::OkStatus();
}

}  // namespace

const Operation& TriangularSolveOperation() {
  static const Operation kOperation{.name = "triangular_solve",
                                    .signature = Signature("a(n,n)^trans b(n,k?) -> x(n,k?) info():i32"),
                                    .dtypes = kFullPrecisionDTypes,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
