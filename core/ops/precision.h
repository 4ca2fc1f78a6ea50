// The `precision` attribute. It permits a faster way and never demands one, so a kernel may ignore it.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "core/ops/attributes.h"
#include "core/tensor/dtype.h"

namespace linalg {

// Numbered as linalg.v1.Precision.
enum class Precision {
  kFull = 1,
  // gemm may round a and b to 10 bits after the point. It still sums in float32.
  kTf32,
  // solve may factor in single precision and refine. Its accuracy and `info` are those of kFull.
  kRefined,
};

inline Precision PrecisionOf(const Attributes& attributes) {
  return attributes.IsDeclared("precision") ? attributes.At<Precision>("precision") : Precision::kFull;
}

AttributeSpec PrecisionAttribute();

// Refuses a precision that means nothing to the operation of this name, or to operands of this dtype.
absl::Status CheckPrecision(Precision precision, std::string_view operation, DType dtype);

}  // namespace linalg
