// Element-wise operations.
#include "core/ops/families.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

// add: alpha a + beta b, element by element.
//
// An absent coefficient is 1, and its operand is added as it is. A coefficient of 0 drops its term, even a NaN.
absl::Status InferAdd(const Attributes& /*attributes*/, Binding& binding) {
  const double elements = static_cast<double>(binding.size('m')) * binding.size('n');
  const int coefficients = (binding.operands[2] ? 1 : 0) + (binding.operands[3] ? 1 : 0);
  binding.item_flops = RealFlops(binding.dtype, coefficients * elements, elements);
  return absl::OkStatus();
}

// astype: the same numbers in the result's dtype, rounded once to nearest, with ties to even.
absl::Status InferAstype(const Attributes& attributes, Binding& binding) {
  const DType from = binding.dtype;
  const DType to = binding.result_dtype = attributes.At<DType>("dtype");
  if (CanConvert(from, to)) return absl::OkStatus();
  return Error(Reason::kUnsupportedDtype, "{} cannot become {}, which {}", NameOf(from), NameOf(to),
               IsComplex(from) ? "would drop its imaginary parts" : "has no value for some of its numbers");
}

}  // namespace

std::span<const Operation> ElementwiseOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "add",
       .doc = "alpha a + beta b, where all four broadcast.",
       .kind = Kind::kElementwise,
       .signature = Signature("a(m,n) b(m,n) [alpha(m,n)] [beta(m,n)] -> c(m,n)"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferAdd},
      {.name = "astype",
       .doc = "The same numbers in another type, rounded to nearest.",
       .kind = Kind::kElementwise,
       .signature = Signature("a(m,n) -> a(m,n)"),
       .dtypes = kAllDTypes,
       .attributes = {attribute::Required(attribute::Type("dtype", "The type of the result."))},
       .infer = InferAstype},
      {.name = "copy",
       .doc = "The same elements, bit for bit, with the result's strides.",
       .kind = Kind::kElementwise,
       .signature = Signature("a(m,n) -> a(m,n)"),
       .dtypes = kAllDTypes,
       .internal = true},
  };
  return kRows;
}

}  // namespace linalg
