#include "core/tensor/view.h"

#include <algorithm>
#include <utility>

#include "core/tensor/error.h"

namespace linalg {

View View::Dense(DType dtype, Dims shape, Layout layout) {
  const size_t rank = shape.size();
  if (layout == Layout::kColumnMajor && rank >= 2) {
    std::swap(shape[rank - 2], shape[rank - 1]);
    return Dense(dtype, std::move(shape)).Transposed();
  }
  Dims strides(rank);
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return {dtype, std::move(shape), std::move(strides)};
}

bool View::IsDense(Layout layout) const {
  if (count() == 0) return true;
  const View dense = Dense(dtype, shape, layout);
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != dense.strides[axis]) return false;
  }
  return true;
}

Range View::ByteReach() const {
  if (count() == 0) return {};
  Range reach{offset, offset + 1};
  for (size_t axis = 0; axis < rank(); ++axis) {
    (strides[axis] < 0 ? reach.begin : reach.end) += (shape[axis] - 1) * strides[axis];
  }
  return {reach.begin * SizeOf(dtype), reach.end * SizeOf(dtype)};
}

View View::Transposed() const {
  View view = *this;
  std::swap(view.shape[rank() - 2], view.shape[rank() - 1]);
  std::swap(view.strides[rank() - 2], view.strides[rank() - 1]);
  return view;
}

View View::Sliced(size_t axis, Range range) const {
  View view = *this;
  view.shape[axis] = range.size();
  view.offset += range.begin * strides[axis];
  return view;
}

View View::BroadcastTo(std::span<const int64_t> target) const {
  View view{dtype, Dims(target.begin(), target.end()), Dims(target.size(), 0), offset};
  const size_t added = target.size() - rank();
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == target[added + axis]) view.strides[added + axis] = strides[axis];
  }
  return view;
}

absl::StatusOr<View> CheckedView(View view, int64_t storage_count) {
  LINALG_RETURN_IF_ERROR(CheckShape(view.shape));
  if (view.strides.size() != view.rank()) {
    return Error(Reason::kInvalidTensor, "shape {} needs {} strides, but has {}", FormatDims(view.shape), view.rank(),
                 view.strides.size());
  }
  if (view.count() == 0) return View::Dense(view.dtype, view.shape);

  int64_t lowest = view.offset;
  int64_t highest = view.offset;
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    int64_t extent = 0;
    int64_t& bound = view.strides[axis] < 0 ? lowest : highest;
    if (__builtin_mul_overflow(view.shape[axis] - 1, view.strides[axis], &extent) ||
        __builtin_add_overflow(bound, extent, &bound)) {
      return Error(Reason::kInvalidTensor, "shape {} with strides {} and offset {} overflows 64 bits",
                   FormatDims(view.shape), FormatDims(view.strides), view.offset);
    }
  }
  if (lowest < 0 || highest >= storage_count) {
    return Error(Reason::kInvalidTensor,
                 "shape {} with strides {} and offset {} reaches element {}, outside a storage of {} elements",
                 FormatDims(view.shape), FormatDims(view.strides), view.offset, lowest < 0 ? lowest : highest,
                 storage_count);
  }
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) view.strides[axis] = 1;
  }
  return view;
}

size_t CoalesceAxes(std::span<View> views, size_t rank) {
  for (size_t axis = rank; axis-- > 0;) {
    const int64_t size = views[0].shape[axis];
    const bool continues_next = axis + 1 < rank && std::all_of(views.begin(), views.end(), [&](const View& view) {
                                  return view.strides[axis] == view.strides[axis + 1] * view.shape[axis + 1];
                                });
    if (size != 1 && !continues_next) continue;
    for (View& view : views) {
      if (continues_next) view.shape[axis + 1] *= size;
      view.shape.erase(view.shape.begin() + axis);
      view.strides.erase(view.strides.begin() + axis);
    }
    --rank;
  }
  return rank;
}

}  // namespace linalg
