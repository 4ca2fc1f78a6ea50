// Views and their enums, as messages describe them.
#pragma once

#include <optional>

#include "core/tensor/view.h"
#include "linalg/v1/tensor.pb.h"

namespace linalg::wire {

inline v1::Dtype ToProto(DType dtype) { return static_cast<v1::Dtype>(dtype); }

inline std::optional<DType> FromProto(v1::Dtype dtype) {
  return dtype == v1::DTYPE_UNSPECIFIED ? std::nullopt : std::optional(static_cast<DType>(dtype));
}

inline v1::Layout ToProto(Layout layout) {
  return layout == Layout::kColumnMajor ? v1::LAYOUT_COLUMN_MAJOR : v1::LAYOUT_UNSPECIFIED;
}

inline Layout FromProto(v1::Layout layout) {
  return layout == v1::LAYOUT_COLUMN_MAJOR ? Layout::kColumnMajor : Layout::kRowMajor;
}

// Sets the type, the shape and, unless they are row-major, the strides. The offset is left to the caller, since even
// one of 0 changes what a tensor means.
void Describe(const View& view, v1::Tensor& tensor);

}  // namespace linalg::wire
