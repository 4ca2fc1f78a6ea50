// Tensor.values: elements as doubles.
#pragma once

#include <span>

#include "core/engine/program.h"
#include "linalg/v1/tensor.pb.h"

namespace linalg {

// Refuses a value that `dtype` cannot hold. The result refers to `values`.
absl::StatusOr<InlineData> DataFromValues(std::span<const double> values, DType dtype);

// False, with `tensor` unchanged, if doubles cannot hold the elements exactly.
bool SetValues(const Buffer& elements, DType dtype, v1::Tensor& tensor);

}  // namespace linalg
