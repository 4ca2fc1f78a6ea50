#include "core/graph/fold_view.h"

#include <algorithm>
#include <cstdlib>

namespace linalg {
namespace {

// The index of the element that is at `position` in row-major order.
Dims Unravel(int64_t position, const Dims& shape) {
  Dims index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) index[axis] = position % shape[axis];
  return index;
}

}  // namespace

// A step along an axis of `view` moves the index into `base` by a fixed amount, and so is a stride, as long as no
// combination of steps carries from one axis of `base` into the next.
std::optional<View> FoldView(const View& view, View base) {
  View folded = view;
  folded.offset = base.offset;
  if (std::count(view.shape.begin(), view.shape.end(), 0) > 0) return folded;

  CoalesceAxes({&base, 1}, base.rank());
  const Dims origin = Unravel(view.offset, base.shape);
  for (size_t k = 0; k < base.rank(); ++k) folded.offset += origin[k] * base.strides[k];
  Dims lowest = origin;
  Dims highest = origin;
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    const int64_t steps = view.shape[axis] - 1;
    if (steps == 0) continue;
    const Dims next = Unravel(view.offset + view.strides[axis], base.shape);
    folded.strides[axis] = 0;
    for (size_t k = 0; k < base.rank(); ++k) {
      const int64_t move = next[k] - origin[k];
      const int64_t room = move < 0 ? lowest[k] : base.shape[k] - 1 - highest[k];
      if (std::abs(move) > room / steps) return std::nullopt;
      (move < 0 ? lowest : highest)[k] += move * steps;
      folded.strides[axis] += move * base.strides[k];
    }
  }
  return folded;
}

}  // namespace linalg
