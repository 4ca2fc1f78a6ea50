// Functions of a matrix. All but expm are composed of other operations, in core/backend/composed/.
#include <algorithm>
#include <bit>

#include "core/ops/decompositions/decompositions.h"
#include "core/ops/families.h"
#include "core/ops/solvers/triangles.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

double ProductFlops(const Binding& binding, double products) {
  const double n = binding.size('n');
  return RealFlops(binding.dtype, products * n * n * n, products * n * n * n);
}

absl::Status CheckSquare(const Binding& binding, std::string_view because) {
  if (binding.size('m') == binding.size('n')) return absl::OkStatus();
  return Error(Reason::kShapeMismatch, "a must be square {}, but has {} rows and {} columns", because,
               binding.size('m'), binding.size('n'));
}

// expm. `info` is kInfoNotFinite for NaN or Inf in a, and then the result is NaN.
absl::Status InferExpm(const Attributes& /*attributes*/, Binding& binding) {
  constexpr double kUsualProducts = 8;
  binding.item_flops = ProductFlops(binding, kUsualProducts);
  // An item's norm sets its squarings, and may be as large as its type allows.
  binding.spare_item_flops = ProductFlops(binding, RealDTypeOf(binding.dtype) == DType::kFloat32 ? 128 : 1024);
  return absl::OkStatus();
}

template <bool kInverse>
absl::Status InferFromRank(const Attributes& attributes, Binding& binding) {
  const double m = binding.size('m');
  const double n = binding.size('n');
  const double k = kInverse ? std::min(m, n) : 0;
  binding.item_flops = SvdFlops(binding.dtype, m, n, k) + RealFlops(binding.dtype, m * n * k, m * n * k);
  if (attributes.At<bool>("hermitian")) {
    LINALG_RETURN_IF_ERROR(CheckSquare(binding, "to be Hermitian"));
    if (n > 0) binding.triangle_check = {.read = Triangle::kLower, .hermitian = false};
  }
  LINALG_RETURN_IF_ERROR(CheckThreshold(attributes, "atol"));
  return CheckThreshold(attributes, "rtol");
}

absl::Status InferCond(const Attributes& attributes, Binding& binding) {
  if (binding.size('m') == 0 || binding.size('n') == 0) {
    return Error(Reason::kShapeMismatch, "a must not be empty, but has {} rows and {} columns", binding.size('m'),
                 binding.size('n'));
  }
  if (attributes.At<ConditionNorm>("norm") <= ConditionNorm::kMinusTwo) {
    binding.item_flops = SvdFlops(binding.dtype, binding.size('m'), binding.size('n'), 0);
    return absl::OkStatus();
  }
  binding.item_flops = ProductFlops(binding, 1);
  return CheckSquare(binding, "for this norm");
}

// matrix_power, by repeated squaring. Only a negative power sets `info`, as inverse does.
absl::Status InferMatrixPower(const Attributes& attributes, Binding& binding) {
  const auto power = attributes.At<int64_t>("power");
  const uint64_t magnitude = power < 0 ? -static_cast<uint64_t>(power) : power;
  const int products = power == 0 ? 0 : static_cast<int>(std::bit_width(magnitude)) + std::popcount(magnitude) - 2;
  binding.item_flops = ProductFlops(binding, products + (power < 0 ? 1 : 0));
  return absl::OkStatus();
}

}  // namespace

std::span<const Operation> MatrixFunctionOperations() {
  static const std::vector<AttributeSpec> kCutoff = {
      attribute::Number("rtol",
                        "A singular value counts as zero unless it is above this times its item's largest. Absent is "
                        "max(m, n) times machine epsilon, or 0 if atol is given. In single precision, pinv caps that "
                        "factor at min(m, n) + 8 sqrt(max(m, n))."),
      attribute::Number("atol", "It also counts as zero unless it is above this."),
      attribute::Bool("hermitian", "Reads the lower triangle of a Hermitian matrix, which takes half the time.")};
  static const std::vector<Operation> kRows = {
      {.name = "expm",
       .doc = "The matrix exponential.",
       .signature = Signature("a(n,n) -> e(n,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferExpm,
       .failure = {"the exponential overflows"}},
      {.name = "pinv",
       .doc = "The Moore-Penrose pseudo-inverse.",
       .signature = Signature("a(m,n) -> x(n,m) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = kCutoff,
       .infer = InferFromRank</*kInverse=*/true>},
      {.name = "matrix_rank",
       .doc = "How many singular values do not count as zero.",
       .signature = Signature("a(m,n) -> rank():i64 info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = kCutoff,
       .infer = InferFromRank</*kInverse=*/false>},
      {.name = "cond",
       .doc = "The norm of a times that of its inverse. Of a singular matrix it is Inf; for minus_two it is 0, unless "
              "a is zero.",
       .signature = Signature("a(m,n) -> cond():real info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Choice(
           "norm", "As p in NumPy. All but the first two need a square matrix.",
           {"two", "minus_two", "one", "minus_one", "infinity", "minus_infinity", "frobenius"}, ConditionNorm::kTwo)},
       .infer = InferCond},
      {.name = "matrix_power",
       .doc = "a, or its inverse, multiplied by itself.",
       .signature = Signature("a(n,n) -> x(n,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Required(attribute::Integer("power", "Any integer; 0 gives the identity."))},
       .infer = InferMatrixPower,
       .failure = {"the k-th pivot is zero, or for k = n + 1 the matrix is singular to working precision"}},
  };
  return kRows;
}

}  // namespace linalg
