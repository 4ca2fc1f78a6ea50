#include "core/ops/precision.h"

#include "core/ops/attribute_specs.h"
#include "core/tensor/error.h"

namespace linalg {

AttributeSpec PrecisionAttribute() {
  return attribute::Choice("precision", "Permits a faster way: tf32 is for gemm alone, and refined for solve.",
                           {"full", "tf32", "refined"}, Precision::kFull);
}

absl::Status CheckPrecision(Precision precision, std::string_view operation, DType dtype) {
  const auto only_for = [&](std::string_view name, std::string_view user, DType real, DType complex) {
    if (operation != user) return Error(Reason::kInvalidParameter, "precision {} is only for {}", name, user);
    if (dtype == real || dtype == complex) return absl::OkStatus();
    return Error(Reason::kInvalidParameter, "precision {} needs {} or {} operands, but they are {}", name, NameOf(real),
                 NameOf(complex), NameOf(dtype));
  };
  if (precision == Precision::kTf32) return only_for("tf32", "gemm", DType::kFloat32, DType::kComplex64);
  if (precision == Precision::kRefined) return only_for("refined", "solve", DType::kFloat64, DType::kComplex128);
  return absl::OkStatus();
}

}  // namespace linalg
