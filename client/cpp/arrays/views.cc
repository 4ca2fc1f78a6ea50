// The functions that only change shapes and strides.
#include <algorithm>

#include "client/cpp/arrays/recording.h"
#include "core/graph/fold_view.h"

namespace linalgd {

using internal::AxesAmong;
using internal::Refusal;
using internal::Viewed;
using linalg::FormatDims;
using linalg::View;

namespace {

absl::StatusOr<Dims> Checked(const Dims& shape) {
  LINALG_RETURN_IF_ERROR(linalg::CheckShape(shape));
  return shape;
}

// With any -1 worked out.
absl::StatusOr<Dims> ShapeFor(const Resident& x, const Dims& asked) {
  Dims shape = asked;
  if (const auto unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    *unknown = 1;
    LINALG_RETURN_IF_ERROR(linalg::CheckShape(shape));
    const int64_t others = linalg::ElementCount(shape);
    if (others == 0)
      return linalg::Error(Reason::kShapeMismatch, "reshape: -1 is ambiguous in shape {}", FormatDims(asked));
    *unknown = x.size() / others;
  }
  LINALG_RETURN_IF_ERROR(linalg::CheckShape(shape));
  if (linalg::ElementCount(shape) == x.size()) return shape;
  return linalg::Error(Reason::kShapeMismatch, "reshape: shape {} cannot become {}", FormatDims(x.shape()),
                       FormatDims(asked));
}

Resident NeedsTwoAxes(std::string_view label, const Resident& x) {
  return Refusal(Reason::kShapeMismatch, "{} needs two axes, but the array has shape {}", label, FormatDims(x.shape()));
}

}  // namespace

Resident internal::Sliced(const Resident& x, int64_t axis, int64_t begin, int64_t end) {
  LINALGD_PASS_ON(x);
  return Viewed(x, x.view().Sliced(axis, {begin, end}));
}

Resident BroadcastTo(const Resident& x, const Dims& shape) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(const Dims checked, Checked(shape));
  if (linalg::BroadcastShapes(x.shape(), checked) == checked) return Viewed(x, x.view().BroadcastTo(checked));
  return Refusal(Reason::kShapeMismatch, "shape {} does not broadcast to shape {}", FormatDims(x.shape()),
                 FormatDims(shape));
}

Arrays BroadcastArrays(const Arrays& arrays) {
  Dims shape;
  for (const Resident& array : arrays) shape = linalg::BroadcastShapes(shape, array.shape()).value_or(shape);
  Arrays broadcast;
  broadcast.reserve(arrays.size());
  for (const Resident& array : arrays) broadcast.push_back(BroadcastTo(array, shape));
  return broadcast;
}

Resident ExpandDims(const Resident& x, const Dims& axes) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(Dims added, AxesAmong(x.rank() + std::ssize(axes), axes));
  std::ranges::sort(added);
  View view = x.view();
  for (const int64_t axis : added) {
    view.shape.insert(view.shape.begin() + axis, 1);
    view.strides.insert(view.strides.begin() + axis, 1);
  }
  LINALGD_ASSIGN_OR_REFUSE(view.shape, Checked(view.shape));
  return Viewed(x, std::move(view));
}

Resident Squeeze(const Resident& x, const Dims& axes) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(Dims dropped, AxesAmong(x.rank(), axes));
  std::ranges::sort(dropped, std::greater());
  View view = x.view();
  for (const int64_t axis : dropped) {
    if (view.shape[axis] != 1) {
      return Refusal(Reason::kShapeMismatch, "squeeze: axis {} of shape {} does not have size 1", axis,
                     FormatDims(x.shape()));
    }
    view.shape.erase(view.shape.begin() + axis);
    view.strides.erase(view.strides.begin() + axis);
  }
  return Viewed(x, std::move(view));
}

Resident Flip(const Resident& x, const Axes& axes) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(const Dims flipped, AxesAmong(x.rank(), axes));
  View view = x.view();
  for (const int64_t axis : flipped) {
    view.offset += std::max<int64_t>(view.shape[axis] - 1, 0) * view.strides[axis];
    view.strides[axis] *= -1;
  }
  return Viewed(x, std::move(view));
}

Resident PermuteDims(const Resident& x, const Dims& axes) {
  LINALGD_PASS_ON(x);
  if (std::ssize(axes) != x.rank()) {
    return Refusal(Reason::kInvalidParameter, "{} is no order of the axes of shape {}", FormatDims(axes),
                   FormatDims(x.shape()));
  }
  LINALGD_ASSIGN_OR_REFUSE(const Dims order, AxesAmong(x.rank(), axes));
  View view = x.view();
  for (size_t axis = 0; axis < order.size(); ++axis) {
    view.shape[axis] = x.shape()[order[axis]];
    view.strides[axis] = x.view().strides[order[axis]];
  }
  return Viewed(x, std::move(view));
}

Resident MoveAxis(const Resident& x, const Dims& source, const Dims& destination) {
  LINALGD_PASS_ON(x);
  if (source.size() != destination.size()) {
    return Refusal(Reason::kInvalidParameter, "moveaxis: there are {} sources, but {} destinations", source.size(),
                   destination.size());
  }
  LINALGD_ASSIGN_OR_REFUSE(const Dims from, AxesAmong(x.rank(), source));
  LINALGD_ASSIGN_OR_REFUSE(const Dims to, AxesAmong(x.rank(), destination));
  Dims order(x.rank(), -1);
  for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(from, axis) == 0) *std::ranges::find(order, -1) = axis;
  }
  return PermuteDims(x, order);
}

Resident MatrixTranspose(const Resident& x) {
  LINALGD_PASS_ON(x);
  return x.rank() < 2 ? NeedsTwoAxes("mT", x) : Viewed(x, x.view().Transposed());
}

Resident Diagonal(const Resident& x, int64_t offset) {
  LINALGD_PASS_ON(x);
  if (x.rank() < 2) return NeedsTwoAxes("diagonal", x);
  View view = offset < 0 ? x.view().Transposed() : x.view();
  const int64_t columns = view.shape.back();
  const int64_t first = std::abs(std::clamp(offset, -columns, columns));
  view.offset += first * view.strides.back();
  view.shape[x.rank() - 2] = std::min(view.shape[x.rank() - 2], columns - first);
  view.strides[x.rank() - 2] += view.strides.back();
  view.shape.pop_back();
  view.strides.pop_back();
  return Viewed(x, std::move(view));
}

Arrays Unstack(const Resident& x, int64_t axis) {
  const Resident front = MoveAxis(x, {axis}, {0});
  if (front.empty()) return {front};
  Arrays parts;
  parts.reserve(front.shape()[0]);
  for (int64_t i = 0; i < front.shape()[0]; ++i) parts.push_back(Squeeze(internal::Sliced(front, 0, i, i + 1), {0}));
  return parts;
}

Resident Reshape(const Resident& x, const Dims& shape, std::optional<bool> copy) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(Dims known, ShapeFor(x, shape));
  View dense = View::Dense(x.dtype(), std::move(known));
  if (copy != true) {
    if (std::optional<View> folded = FoldView(dense, x.view())) return Viewed(x, *std::move(folded));
  }
  if (copy == false) {
    return Refusal(Reason::kInvalidParameter, "reshape: this view of shape {} cannot take shape {} without a copy",
                   FormatDims(x.shape()), FormatDims(dense.shape));
  }
  const Resident copied = internal::Apply("cast", {x}, linalg::Attributes().Set("dtype", x.dtype()), "reshape");
  LINALGD_PASS_ON(copied);
  return Viewed(copied, std::move(dense));
}

}  // namespace linalgd
