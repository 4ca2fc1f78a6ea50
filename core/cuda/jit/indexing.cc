#include "core/cuda/jit/indexing.h"

#include <fmt/format.h>

#include "core/graph/fold_view.h"

namespace linalg::cuda::jit {

Indices LoopVariables(size_t rank) {
  Indices variables;
  for (size_t axis = 0; axis < rank; ++axis) variables.push_back(fmt::format("i{}", axis));
  return variables;
}

std::string Parameters(const Dims& shape) {
  Indices declarations = LoopVariables(shape.size());
  for (std::string& variable : declarations) variable.insert(0, "int ");
  return Arguments(declarations, shape);
}

std::string Arguments(const Indices& indices, const Dims& shape) {
  std::string text;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) text.append(text.empty() ? "" : ", ").append(indices[axis]);
  }
  return text;
}

Indices Unravel(const std::string& position, const Dims& shape) {
  Indices indices(shape.size(), "0");
  const int64_t count = ElementCount(shape);
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] == 1) continue;
    indices[axis] = fmt::format("static_cast<int>(static_cast<unsigned>({}){}{})", position,
                                stride > 1 ? fmt::format(" / {}", stride) : "",
                                stride * shape[axis] < count ? fmt::format(" % {}", shape[axis]) : "");
  }
  return indices;
}

std::string Offset(const Indices& indices, const View& view) {
  std::string text = std::to_string(view.offset);
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1 || view.strides[axis] == 0) continue;
    text += fmt::format(" + ({}) * {}", indices[axis], view.strides[axis]);
  }
  return text;
}

Indices Compose(const Indices& indices, const View& view, const Dims& shape) {
  Indices composed(shape.size(), "0");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    View coordinate{view.dtype, shape, Dims(shape.size(), 0)};
    coordinate.strides[axis] = 1;
    const std::optional<View> folded = FoldView(view, coordinate);
    composed[axis] = folded ? Offset(indices, *folded) : Unravel(Offset(indices, view), shape)[axis];
  }
  return composed;
}

}  // namespace linalg::cuda::jit
