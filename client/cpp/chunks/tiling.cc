#include "client/cpp/chunks/tiling.h"

#include <algorithm>

namespace linalgd::internal {

View Within(View view, const Box& box) {
  for (size_t axis = 0; axis < view.rank(); ++axis) view.offset += box.begin[axis] * view.strides[axis];
  view.shape = box.shape;
  return view;
}

Tiling::Tiling(Dims shape, absl::FunctionRef<bool(const Dims&)> fits) : shape_(std::move(shape)), tile_(shape_) {
  if (linalg::ElementCount(shape_) == 0) return;
  for (size_t axis = 0; axis < shape_.size() && !fits(tile_); ++axis) {
    int64_t fitting = 1;
    for (int64_t too_many = shape_[axis]; too_many - fitting > 1;) {
      tile_[axis] = (fitting + too_many) / 2;
      (fits(tile_) ? fitting : too_many) = tile_[axis];
    }
    // Evened out, so that the last box is no sliver.
    tile_[axis] = DivideUp(shape_[axis], DivideUp(shape_[axis], fitting));
    count_ *= DivideUp(shape_[axis], tile_[axis]);
  }
}

Box Tiling::operator[](int64_t index) const {
  Box box = Box::Whole(shape_);
  for (size_t axis = shape_.size(); axis-- > 0;) {
    if (tile_[axis] == shape_[axis]) continue;
    const int64_t tiles = DivideUp(shape_[axis], tile_[axis]);
    box.begin[axis] = index % tiles * tile_[axis];
    box.shape[axis] = std::min(tile_[axis], shape_[axis] - box.begin[axis]);
    index /= tiles;
  }
  return box;
}

}  // namespace linalgd::internal
