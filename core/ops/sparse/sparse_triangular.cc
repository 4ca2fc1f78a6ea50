// sparse_triangular_solve, ilu0 and ic0. sparse.proto says what they read and report.
//
// Kernels fill in Singularities. `finite` is about the triangle that is read, or about the factors. A missing or failed
// pivot stands as NaN for the rest of a factorization, so that every back end finds the same numeric row; a pivot that
// is NaN is no numeric singularity. Where `info` is not 0 the whole result is NaN, padding too. NaN in b alone leaves
// it 0. One item never affects another, and the reports are set even when the matrix or b is empty.
#include "core/ops/families.h"
#include "core/ops/sparse/sparse.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

constexpr Failure kBadPivot = {"the k-th pivot is missing from the pattern, or fails `tolerance`"};

AttributeSpec Tolerance() {
  return attribute::Number("tolerance", "A pivot of at most this modulus, or for ic0 at most this value, fails.", 0.0);
}

// Read from below, such a matrix would pass for a diagonal one.
bool IsUpperTriangular(const PatternInfo& pattern) { return pattern.lower_levels <= 1 && pattern.upper_levels > 1; }

absl::Status InferSolve(const Attributes& attributes, Binding& binding) {
  const PatternInfo& pattern = binding.patterns[0];
  if (!attributes.IsGiven("triangle") && IsUpperTriangular(pattern)) {
    return Error(Reason::kInvalidParameter,
                 "the lower triangle is read by default, but a is upper triangular; name the triangle");
  }
  const bool lower = TriangularSettings::From(attributes).triangle == Triangle::kLower;
  const double entries = lower ? pattern.lower_entries : pattern.entries - pattern.lower_entries;
  const double terms = (entries + pattern.rows) * binding.size('k');
  binding.item_flops = RealFlops(binding.dtype, terms, terms);
  return CheckThreshold(attributes, "tolerance");
}

template <auto kFlops>
absl::Status InferFactorization(const Attributes& attributes, Binding& binding) {
  binding.item_flops = kFlops(binding.dtype, binding.patterns[0]);
  return CheckThreshold(attributes, "tolerance");
}

absl::Status InferIc0(const Attributes& attributes, Binding& binding) {
  if (IsUpperTriangular(binding.patterns[0])) {
    return Error(Reason::kInvalidParameter,
                 "the lower triangle is read, but a is upper triangular; pass its conjugate transpose");
  }
  return InferFactorization<Ic0Flops>(attributes, binding);
}

}  // namespace

// These two count every term that is looked for, whether or not the pattern has a place for it.

double Ilu0Flops(DType dtype, const PatternInfo& pattern) {
  return RealFlops(dtype, pattern.ilu_terms + pattern.lower_entries, pattern.ilu_terms);
}

double Ic0Flops(DType dtype, const PatternInfo& pattern) {
  const double terms = pattern.ic_terms + pattern.lower_entries;
  return RealFlops(dtype, terms + pattern.lower_entries + pattern.rows, terms);
}

std::span<const Operation> SparseTriangularOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "sparse_triangular_solve",
       .doc = "op(T) x = b, where T is one triangle of a sparse a.",
       .signature = Signature("a.values(s) a.pattern(n,n):pattern b(n,k?) -> "
                              "x(n,k?) info():i32 symbolic_row():i32 numeric_row():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::ReadTriangle(), attribute::UnitDiagonal(), attribute::Trans(), Tolerance()},
       .infer = InferSolve,
       .failure = kBadPivot},
      {.name = "ilu0",
       .doc = "The incomplete LU factors, as values for the pattern of a.",
       .signature = Signature("a.values(s) a.pattern(n,n):pattern -> "
                              "lu(s) info():i32 symbolic_row():i32 numeric_row():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {Tolerance()},
       .infer = InferFactorization<Ilu0Flops>,
       .failure = kBadPivot},
      {.name = "ic0",
       .doc = "The incomplete Cholesky factor, as values for the pattern of a.",
       .signature = Signature("a.values(s) a.pattern(n,n):pattern -> "
                              "l(s) info():i32 symbolic_row():i32 numeric_row():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {Tolerance()},
       .infer = InferIc0,
       .failure = kBadPivot},
  };
  return kRows;
}

}  // namespace linalg
