#include "core/ops/precision.h"

#include <array>

#include "core/ops/attribute_specs.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

struct Use {
  Precision precision;
  std::string_view name;
  std::string_view operation;
  DType real;
  DType complex;
};

constexpr std::array<Use, 2> kUses = {{{Precision::kTf32, "tf32", "gemm", DType::kFloat32, DType::kComplex64},
                                       {Precision::kRefined, "refined", "solve", DType::kFloat64, DType::kComplex128}}};

}  // namespace

AttributeSpec PrecisionAttribute() {
  return attribute::Choice("precision", "Permits a faster way: tf32 is for gemm alone, and refined for solve.",
                           {"full", "tf32", "refined"}, Precision::kFull);
}

absl::Status CheckPrecision(Precision precision, std::string_view operation, DType dtype) {
  for (const Use& use : kUses) {
    if (use.precision != precision) continue;
    if (use.operation != operation) {
      return Error(Reason::kInvalidParameter, "precision {} is only for {}", use.name, use.operation);
    }
    if (dtype == use.real || dtype == use.complex) break;
    return Error(Reason::kInvalidParameter, "precision {} needs {} or {} operands, but they are {}", use.name,
                 NameOf(use.real), NameOf(use.complex), NameOf(dtype));
  }
  return absl::OkStatus();
}

}  // namespace linalg
