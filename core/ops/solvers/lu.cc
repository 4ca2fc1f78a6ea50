// The operations that rest on an LU factorization.
#include "core/ops/solvers/lu.h"

#include "core/ops/families.h"
#include "core/ops/precision.h"

namespace linalg {
namespace {

// lu_factor: P a = L U by partial pivoting, as LAPACK's getrf.
//
// Pivots are 1-based row swaps, with k <= pivots[k] <= m even for NaN input. The first largest entry wins, and a
// complex one is measured by |re| + |im|. A zero pivot skips its scaling and the factorization goes on.
absl::Status InferLuFactor(const Attributes& /*attributes*/, Binding& binding) {
  binding.size('r') = std::min(binding.size('m'), binding.size('n'));
  binding.item_flops = FactorFlops(binding.dtype, binding.size('m'), binding.size('n'));
  return CheckPivotsFit(binding.size('m'));
}

// lu_solve: op(A) x = b from the factors of A, as LAPACK's getrs.
//
// Kernels get `lu` as stored and read LuSolveTranspose(). Any pivot from 1 to n is a valid swap. `info` describes the
// factors, as in lu.h.
absl::Status InferLuSolve(const Attributes& /*attributes*/, Binding& binding) {
  const int64_t n = binding.size('n');
  binding.index_rule = IndexRule{.operand = 1, .count = n, .lowest = 1, .highest = n};
  binding.item_flops = SubstitutionFlops(binding.dtype, n, binding.size('k'));
  return absl::OkStatus();
}

// solve: op(a) x = b, as LAPACK's gesv on op(a).
//
// Kernels get a already transposed, with `conjugate` set as needed. `info` is as in lu.h.
absl::Status InferSolve(const Attributes& /*attributes*/, Binding& binding) {
  const int64_t n = binding.size('n');
  binding.first_operand_flops = FactorFlops(binding.dtype, n, n);
  binding.item_flops = binding.first_operand_flops + SubstitutionFlops(binding.dtype, n, binding.size('k'));
  return absl::OkStatus();
}

// inverse: x with a small residual x a - I, as from LAPACK's getrf and getri. `info` is as in lu.h.
//
// Kernels first scale columns of very different sizes, as column_balance.h says.
absl::Status InferInverse(const Attributes& /*attributes*/, Binding& binding) {
  const double n = binding.size('n');
  const double cubic = 2 * n * n * n / 3;
  binding.item_flops = FactorFlops(binding.dtype, n, n) +
                       RealFlops(binding.dtype, cubic + n * n / 2 + 5 * n / 6, cubic - 3 * n * n / 2 + 5 * n / 6);
  return absl::OkStatus();
}

// det and slogdet, from the factors that lu_factor gives. `info` is as in lu.h.
//
// Where it is positive, det and sign are 0 and logabsdet is -Inf; where it is negative, all are NaN. Kernels keep the
// product's exponent apart, so that no partial product overflows or underflows. An empty matrix has the determinant 1.
//
// Cancellation in single precision would cost digits that the result has room for, so back ends compute it in double.
absl::Status InferDeterminant(const Attributes& /*attributes*/, Binding& binding) {
  binding.item_flops = FactorFlops(binding.dtype, binding.size('n'), binding.size('n'));
  return absl::OkStatus();
}

}  // namespace

std::span<const Operation> LuOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "lu_factor",
       .doc = "P a = L U. Pivots are row exchanges that count from 1.",
       .signature = Signature("a(m,n) -> lu(m,n) pivots(r):i32 info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferLuFactor,
       .failure = {"the k-th pivot is zero"}},
      {.name = "lu_solve",
       .doc = "op(A) x = b, from the factors of A.",
       .signature = Signature("lu(n,n) pivots(n):i32 b(n,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Trans(), PrecisionAttribute()},
       .infer = InferLuSolve,
       .failure = {"the k-th pivot is zero, or for k = n + 1 the matrix is singular to working precision"}},
      {.name = "solve",
       .doc = "op(a) x = b.",
       .signature = Signature("a(n,n)^trans b(n,k?) -> x(n,k?) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Trans(), PrecisionAttribute()},
       .infer = InferSolve,
       .failure = {"the k-th pivot is zero, or for k = n + 1 the matrix is singular to working precision"}},
      {.name = "inverse",
       .doc = "The inverse.",
       .signature = Signature("a(n,n) -> x(n,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferInverse,
       .failure = {"the k-th pivot is zero, or for k = n + 1 the matrix is singular to working precision"}},
      {.name = "slogdet",
       .doc = "The determinant as sign exp(logabsdet), which does not overflow.",
       .signature = Signature("a(n,n) -> sign() logabsdet():real info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferDeterminant,
       .failure = {.meaning = "the k-th pivot is zero", .is_answer = true}},
      {.name = "det",
       .doc = "The determinant.",
       .signature = Signature("a(n,n) -> det() info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferDeterminant,
       .failure = {.meaning = "the k-th pivot is zero", .is_answer = true}},
  };
  return kRows;
}

}  // namespace linalg
