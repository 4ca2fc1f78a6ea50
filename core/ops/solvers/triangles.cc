// The operations that read one triangle of a dense matrix.
#include "core/ops/solvers/triangles.h"

#include "core/ops/families.h"

namespace linalg {
namespace {

// cholesky, cholesky_solve and positive_solve, as LAPACK's potrf, potrs and posv.
//
// Kernels get the matrix as stored and read StoredTriangle(). In factoring, `info` is kInfoNotFinite only if that
// triangle holds NaN or Inf: a pivot that overflows, or turns NaN, from finite input is one that is not positive.
// `info` is set even when the matrix or b is empty. The solves give InfoNearlySingular() as in lu.h.
template <bool kFactors, bool kSolves>
absl::Status InferCholesky(const Attributes& attributes, Binding& binding) {
  CheckDefaultTriangle(attributes, StoredTriangle(attributes), /*hermitian=*/kFactors, binding);
  const int64_t n = binding.size('n');
  if (kFactors) binding.item_flops = CholeskyFlops(binding.dtype, n);
  if (kSolves) {
    binding.first_operand_flops = binding.item_flops;
    binding.item_flops += SubstitutionFlops(binding.dtype, n, binding.size('k'));
  }
  return absl::OkStatus();
}

// triangular_solve: op(T) x = b, as LAPACK's trtrs.
//
// Kernels get a already transposed, with `conjugate` set as needed, and read SolvedTriangle(). Subnormal and huge
// diagonal entries work. `info` is set even when the matrix or b is empty.
absl::Status InferTriangularSolve(const Attributes& attributes, Binding& binding) {
  CheckDefaultTriangle(attributes, SolvedTriangle(attributes), /*hermitian=*/false, binding);
  binding.item_flops = SubstitutionFlops(binding.dtype, binding.size('n'), binding.size('k')) / 2;
  return absl::OkStatus();
}

}  // namespace

void CheckDefaultTriangle(const Attributes& attributes, Triangle read, bool hermitian, Binding& binding) {
  const bool named = attributes.IsGiven("triangle") && !attributes.At<bool>("check_triangle");
  if (!named && binding.size('n') > 0) binding.triangle_check = {.read = read, .hermitian = hermitian};
}

std::span<const Operation> TriangleOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "cholesky",
       .doc = "a = L L^H or U^H U, for a Hermitian positive definite a.",
       .signature = Signature("a(n,n) -> c(n,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::ReadTriangle(), attribute::CheckTriangle()},
       .infer = InferCholesky</*kFactors=*/true, /*kSolves=*/false>,
       .failure = {"the leading k x k block is not positive definite"}},
      {.name = "cholesky_solve",
       .doc = "A x = b, from the Cholesky factor of A.",
       .signature = Signature("c(n,n) b(n,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::ReadTriangle(), attribute::CheckTriangle()},
       .infer = InferCholesky</*kFactors=*/false, /*kSolves=*/true>,
       .failure = {"the k-th diagonal entry is zero; n + 1 is as for solve"}},
      {.name = "positive_solve",
       .doc = "a x = b, for a Hermitian positive definite a.",
       .signature = Signature("a(n,n) b(n,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::ReadTriangle(), attribute::CheckTriangle()},
       .infer = InferCholesky</*kFactors=*/true, /*kSolves=*/true>,
       .failure = {"the leading k x k block is not positive definite; n + 1 is as for solve"}},
      {.name = "triangular_solve",
       .doc = "op(T) x = b, where T is one triangle of a.",
       .signature = Signature("a(n,n)^trans b(n,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::ReadTriangle(), attribute::CheckTriangle(), attribute::UnitDiagonal(),
                      attribute::Trans()},
       .infer = InferTriangularSolve,
       .failure = {"the k-th diagonal entry is zero"}},
      {.name = "inspect_triangles",
       .doc = "The TriangleFault of each matrix. See triangle_check.h.",
       .signature = Signature("a(n,n) -> fault():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Required(attribute::Bool("hermitian", "The triangle stands for a Hermitian matrix."))},
       .internal = true},
  };
  return kRows;
}

}  // namespace linalg
