#include "core/ops/precision.h"

#include <array>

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

absl::Status CheckPrecision(Precision precision, std::string_view operation, DType dtype) {
  if (precision == Precision::kFull) return absl::OkStatus();
  for (const Use& use : kUses) {
    if (use.precision != precision) continue;
    if (use.operation != operation) {
      return Error(Reason::kInvalidParameter, "precision {} is only for {}", use.name, use.operation);
    }
    if (dtype == use.real || dtype == use.complex) return absl::OkStatus();
    return Error(Reason::kInvalidParameter, "precision {} needs {} or {} operands, but they are {}", use.name,
                 NameOf(use.real), NameOf(use.complex), NameOf(dtype));
  }
  return Error(Reason::kInvalidParameter, "precision must be full, tf32 or refined, but is {}",
               static_cast<int>(precision));
}

}  // namespace linalg
