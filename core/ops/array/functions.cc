// The element-wise functions of arrays, as operations.
#include "core/ops/array/functions.h"

#include "core/ops/families.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

template <int kFlops>
absl::Status InferFunction(const Attributes& /*attributes*/, Binding& binding) {
  binding.item_flops = IsComplex(binding.dtype) ? 4 * kFlops : kFlops;
  return absl::OkStatus();
}

// cast: as astype, but between any types. A number becomes an integer by truncation, the nearest bound if that is out
// of range, and 0 if it is NaN. An integer wraps round.
absl::Status InferCast(const Attributes& attributes, Binding& binding) {
  const DType to = binding.result_dtype = attributes.At<DType>("dtype");
  binding.item_flops = 1;
  if (!IsComplex(binding.dtype) || IsComplex(to) || to == DType::kBool) return absl::OkStatus();
  return Error(Reason::kUnsupportedDtype, "{} cannot become {}, which would drop its imaginary parts",
               NameOf(binding.dtype), NameOf(to));
}

// In the order of Form.
constexpr std::array kSignatures = {"x -> y",
                                    "x -> y:bool",
                                    "x -> y:real",
                                    "x1 x2 -> y",
                                    "x1 x2 -> y:bool",
                                    "x min max -> y",
                                    "condition:bool x1 x2 -> y"};

std::vector<Operation> Rows() {
  std::vector<Operation> rows;
  rows.reserve(kFunctions.size() + 1);
  for (const FunctionRow& function : kFunctions) {
    rows.push_back({.name = function.name,
                    .doc = function.name == "plus" ? "The array API standard's add." : "As in the array API standard.",
                    .kind = Kind::kElementwise,
                    .signature = Signature(kSignatures.at(static_cast<size_t>(function.form))),
                    .dtypes = function.dtypes,
                    .infer = function.work == Work::kHeavy ? InferFunction<32> : InferFunction<1>});
  }
  rows.push_back({.name = "cast",
                  .doc = "The array API standard's astype. Unlike astype, it also truncates, saturates and wraps.",
                  .kind = Kind::kElementwise,
                  .signature = Signature("x -> y"),
                  .dtypes = kAllDTypes,
                  .attributes = {attribute::Required(attribute::Type("dtype", "The type of the result."))},
                  .infer = InferCast});
  return rows;
}

}  // namespace

std::span<const Operation> FunctionOperations() {
  static const std::vector<Operation> kRows = Rows();
  return kRows;
}

}  // namespace linalg
