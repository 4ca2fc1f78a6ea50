#pragma once

#include <cstddef>

#include "core/tensor/view.h"

namespace linalg {

// Copies between two views of one dtype and shape in host memory. Bytes between the elements are not touched.
void StridedCopy(const std::byte* source, const View& from, std::byte* destination, const View& to);

}  // namespace linalg
