// Index arithmetic as text.
#pragma once

#include <string>
#include <vector>

#include "core/tensor/view.h"

namespace linalg::cuda::jit {

// An expression for each axis. That of an axis of size 1 is never used.
using Indices = std::vector<std::string>;

// i0, i1 and so on.
Indices LoopVariables(size_t rank);
// Of a function of those: the ones whose axes are longer than 1.
std::string Parameters(const Dims& shape);
std::string Arguments(const Indices& indices, const Dims& shape);

// The indices of the element at `position` in row-major order.
Indices Unravel(const std::string& position, const Dims& shape);

// offset + sum(indices[i] strides[i]).
std::string Offset(const Indices& indices, const View& view);

// The indices into an array of this shape of the element that `view`, of its row-major order, has at `indices`.
Indices Compose(const Indices& indices, const View& view, const Dims& shape);

}  // namespace linalg::cuda::jit
