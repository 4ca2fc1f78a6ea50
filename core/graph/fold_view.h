#pragma once

#include <optional>

#include "core/tensor/view.h"

namespace linalg {

// `view` is a checked view of the elements of `base`, numbered in row-major order. Returns the same elements as a view
// of the storage of `base`, or nothing if that takes a copy, as flattening a transposed matrix does.
std::optional<View> FoldView(const View& view, View base);

}  // namespace linalg
