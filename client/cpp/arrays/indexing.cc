// Reading and changing parts of arrays.
#include <algorithm>
#include <numeric>

#include "client/cpp/arrays/recording.h"
#include "client/cpp/record/host_array.h"

namespace linalgd {
namespace {

using internal::Apply;
using internal::AxisAmong;
using internal::Refusal;
using internal::Viewed;
using linalg::Attributes;
using linalg::Error;
using linalg::FormatDims;
using linalg::View;

absl::Status OutOfRange(auto index, int64_t size) {
  return Error(Reason::kIndexOutOfRange, "index {} is out of range for an axis of size {}", index, size);
}

// As int64. Those that lie in the client are checked at once.
Resident IndicesInto(int64_t size, const Resident& indices) {
  LINALGD_PASS_ON(indices);
  if (!linalg::Contains(linalg::kIntegerDTypes, indices.dtype())) {
    return Refusal(Reason::kUnsupportedDtype, "indices must be integers, but are {}", NameOf(indices.dtype()));
  }
  // A huge one must not wrap round into range.
  if (indices.dtype() == DType::kUint64) return Astype(Minimum(indices, INT64_MAX), DType::kInt64);
  const internal::ArrayValue& value = *indices.value();
  const bool is_at_hand = (value.Lock(), value.local && !value.failure);
  if (is_at_hand && indices.dtype() == DType::kInt64 && indices.view().IsDense(Layout::kRowMajor)) {
    for (const int64_t index :
         std::span(reinterpret_cast<const int64_t*>(internal::LocalArrayOf(indices).data), indices.size())) {
      if (index < -size || index >= size) return Resident::Refused(OutOfRange(index, size));
    }
  }
  return internal::As(indices, DType::kInt64);
}

// `shape` with the axes [begin, end) replaced.
Dims Spliced(const Dims& shape, int64_t begin, int64_t end, const Dims& middle) {
  Dims spliced(shape.begin(), shape.begin() + begin);
  spliced.insert(spliced.end(), middle.begin(), middle.end());
  spliced.insert(spliced.end(), shape.begin() + end, shape.end());
  return spliced;
}

// The indices have any axes, which take the place of `axis`.
Resident Gathered(const Resident& x, int64_t axis, const Resident& indices, std::string_view label) {
  LINALGD_PASS_ON(x);
  LINALGD_PASS_ON(indices);
  if (indices.rank() == 0) return Squeeze(Gathered(x, axis, ExpandDims(indices, {0}), label), {axis});
  Dims own(indices.rank(), 1);
  own[0] = x.shape()[axis];
  return Apply("take",
               {Reshape(x, Spliced(x.shape(), axis, axis + 1, own)),
                Reshape(indices, Spliced(Dims(x.rank(), 1), axis, axis + 1, indices.shape()))},
               Attributes().Set("axis", axis), label);
}

// `values` broadcast to the shape that Gathered() would give.
Resident Scattered(std::string_view operation, const Resident& x, int64_t axis, const Resident& indices,
                   const Resident& values, std::string_view label) {
  LINALGD_PASS_ON(x);
  LINALGD_PASS_ON(indices);
  const Resident spread = BroadcastTo(values, Spliced(x.shape(), axis, axis + 1, indices.shape()));
  return Apply(operation,
               {x, internal::Flattened(indices), Reshape(spread, Spliced(x.shape(), axis, axis + 1, {indices.size()}))},
               Attributes().Set("axis", axis), label);
}

// A key, taken apart: a slice of each axis, and then arrays that index some axes of that part.
class Selection {
 public:
  static absl::StatusOr<Selection> Of(const Resident& x, const std::vector<Index>& key) {
    Selection selection(x);
    int64_t named = 0;
    for (const Index& index : key) {
      const auto* array = std::get_if<Resident>(&index);
      if (array != nullptr) LINALG_RETURN_IF_ERROR(array->status());
      const bool is_mask = array != nullptr && array->dtype() == DType::kBool;
      named += is_mask                                                                             ? array->rank()
               : std::holds_alternative<NewAxis>(index) || std::holds_alternative<Ellipsis>(index) ? 0
                                                                                                   : 1;
    }
    const auto ellipses =
        std::ranges::count_if(key, [](const Index& index) { return std::holds_alternative<Ellipsis>(index); });
    if (ellipses > 1) return Error(Reason::kIndexOutOfRange, "an index may have one ellipsis, but has {}", ellipses);
    if (named > x.rank()) {
      return Error(Reason::kIndexOutOfRange, "{} indices are too many for shape {}", named, FormatDims(x.shape()));
    }
    selection.unnamed_ = x.rank() - named;
    for (const Index& index : key) {
      LINALG_RETURN_IF_ERROR(std::visit([&](const auto& one) { return selection.Add(one); }, index));
    }
    while (selection.axis_ < x.rank()) selection.Keep();
    LINALG_RETURN_IF_ERROR(linalg::CheckShape(selection.part_.shape));
    return selection;
  }

  Resident Read() const {
    if (arrays_.empty()) return Viewed(x_, part_);
    return Gathered(Merged(), Place(), Linear(), "index");
  }

  Resident Write(Resident values) const {
    if (!arrays_.empty()) values = WrittenPart(values);
    values = Reshape(BroadcastTo(values, part_.shape), counts_);
    if (!arrays_.empty() && counts_ == x_.shape() && std::ranges::count(steps_, 1) == x_.rank()) return values;
    const auto listed = [](const Dims& dims) { return std::vector(dims.begin(), dims.end()); };
    return Apply("assign", {x_, values}, Attributes().Set("starts", listed(starts_)).Set("steps", listed(steps_)));
  }

  // The rank of what Read() gives.
  int64_t rank() const {
    int64_t most = 0;
    for (const ArrayIndex& array : arrays_) most = std::max(most, array.is_mask() ? 1 : array.array.rank());
    return std::ssize(part_.shape) - IndexedAxes() + most;
  }

 private:
  struct ArrayIndex {
    bool is_mask() const { return array.dtype() == DType::kBool; }

    Resident array;
    int64_t first;  // Its axes of the part.
    int64_t count;
  };

  explicit Selection(const Resident& x) : x_(x), part_{x.dtype(), {}, {}, x.view().offset} {}

  void Select(int64_t start, int64_t count, int64_t step, bool keeps_axis) {
    if (count <= 1) step = 1;
    if (count == 0) start = 0;
    const int64_t stride = x_.view().strides[axis_++];
    part_.offset += start * stride;
    starts_.push_back(start);
    counts_.push_back(count);
    steps_.push_back(step);
    if (!keeps_axis) return;
    part_.shape.push_back(count);
    part_.strides.push_back(step * stride);
  }

  void Keep() { Select(0, x_.shape()[axis_], 1, true); }

  // As in NumPy, the axes of the arrays stay in place only if no slice comes between the arrays and the integers.
  void NoteAdvanced() {
    is_parted_ |= has_gap_;
    if (!place_) place_ = std::ssize(part_.shape);
  }

  absl::Status Add(int64_t index) {
    const int64_t size = x_.shape()[axis_];
    if (index < -size || index >= size) return OutOfRange(index, size);
    NoteAdvanced();
    Select(index < 0 ? index + size : index, 1, 1, false);
    return absl::OkStatus();
  }

  absl::Status Add(const Slice& slice) {
    if (slice.step == 0) return Error(Reason::kInvalidParameter, "the step of a slice must not be 0");
    const int64_t size = x_.shape()[axis_];
    const int64_t step = std::clamp(slice.step, -size - 1, size + 1);
    const int64_t shift = step < 0 ? -1 : 0;
    const auto bound = [&](std::optional<int64_t> given, bool is_high) {
      return !given ? (is_high ? size : 0) + shift
                    : std::clamp(*given < 0 ? *given + size : *given, shift, size + shift);
    };
    const int64_t start = bound(slice.start, step < 0);
    const int64_t stop = bound(slice.stop, step > 0);
    Select(start, std::max<int64_t>((stop - start + step - (step > 0 ? 1 : -1)) / step, 0), step, true);
    has_gap_ = place_.has_value();
    return absl::OkStatus();
  }

  absl::Status Add(NewAxis /*index*/) {
    AddAxis();
    has_gap_ = place_.has_value();
    return absl::OkStatus();
  }

  absl::Status Add(Ellipsis /*index*/) {
    for (int64_t i = 0; i < unnamed_; ++i) Keep();
    has_gap_ = place_.has_value();
    return absl::OkStatus();
  }

  absl::Status Add(const Resident& array) {
    if (!IsInteger(array.dtype())) {
      return Error(Reason::kIndexOutOfRange, "an index holds integers or booleans, but this is {}",
                   NameOf(array.dtype()));
    }
    NoteAdvanced();
    ArrayIndex& index = arrays_.emplace_back(ArrayIndex{array, std::ssize(part_.shape), 1});
    if (!index.is_mask()) {
      Keep();
    } else if (array.rank() == 0) {
      AddAxis();
    } else {
      index.count = array.rank();
      for (const int64_t size : array.shape()) {
        if (size != x_.shape()[axis_] && size != 0) {
          return Error(Reason::kIndexOutOfRange, "a mask of shape {} does not match axis {} of shape {}",
                       FormatDims(array.shape()), axis_, FormatDims(x_.shape()));
        }
        Keep();
      }
    }
    return absl::OkStatus();
  }

  void AddAxis() {
    part_.shape.push_back(1);
    part_.strides.push_back(1);
  }

  int64_t Place() const { return is_parted_ ? 0 : place_.value_or(0); }

  int64_t IndexedAxes() const {
    int64_t count = 0;
    for (const ArrayIndex& array : arrays_) count += array.count;
    return count;
  }

  // The axes of the part that arrays index, and where they go to lie together.
  std::pair<Dims, Dims> Moves() const {
    std::pair<Dims, Dims> moves;
    for (const ArrayIndex& array : arrays_) {
      for (int64_t i = 0; i < array.count; ++i) {
        moves.second.push_back(Place() + std::ssize(moves.first));
        moves.first.push_back(array.first + i);
      }
    }
    return moves;
  }

  Resident Moved() const { return MoveAxis(Viewed(x_, part_), Moves().first, Moves().second); }

  // The part, with those axes as one.
  Resident Merged() const {
    const Resident moved = Moved();
    const int64_t size = linalg::ElementCount(std::span(moved.shape()).subspan(Place(), IndexedAxes()));
    return Reshape(moved, Spliced(moved.shape(), Place(), Place() + IndexedAxes(), {size}));
  }

  // The indices into that axis.
  Resident Linear() const {
    Resident linear;
    for (const ArrayIndex& array : arrays_) {
      const int64_t size = linalg::ElementCount(std::span(part_.shape).subspan(array.first, array.count));
      Resident own = array.is_mask() ? internal::FlatNonzero(array.array) : IndicesInto(size, array.array);
      if (arrays_.size() == 1 || own.empty()) return own;
      // Taking from a count checks each against its own axis, and makes it positive.
      if (!array.is_mask()) own = Gathered(internal::Positions(*x_.value()->graph, size), 0, own, "index");
      if (&array != arrays_.data() && !linalg::BroadcastShapes(linear.shape(), own.shape())) {
        return Refusal(Reason::kIndexOutOfRange, "indices of shape {} and of shape {} do not broadcast",
                       FormatDims(linear.shape()), FormatDims(own.shape()));
      }
      linear = &array == arrays_.data() ? own : linear * size + own;
    }
    return linear;
  }

  Resident WrittenPart(const Resident& values) const {
    const Resident moved = Moved();
    Resident written;
    const ArrayIndex& first = arrays_[0];
    const int64_t after = moved.rank() - Place() - first.count;
    if (arrays_.size() == 1 && first.is_mask() && first.array.view().count() > 0 && values.rank() <= after) {
      // Every chosen place gets the same, so their count need not be waited for.
      const Dims rest(moved.shape().end() - after, moved.shape().end());
      const Resident mask = Reshape(first.array, Spliced(Dims(after, 1), 0, 0, first.array.shape()));
      written = Where(mask, BroadcastTo(values, rest), moved);
    } else {
      written = Reshape(Scattered("index_put", Merged(), Place(), Linear(), values, "index"), moved.shape());
    }
    return MoveAxis(written, Moves().second, Moves().first);
  }

  Resident x_;
  View part_;    // With the axes that arrays index still whole.
  Dims starts_;  // These three are by the axes of x.
  Dims counts_;
  Dims steps_;
  std::vector<ArrayIndex> arrays_;
  std::optional<int64_t> place_;
  bool has_gap_ = false;
  bool is_parted_ = false;
  int64_t axis_ = 0;     // The next of x.
  int64_t unnamed_ = 0;  // What an ellipsis stands for.
};

}  // namespace

Resident At(const Resident& x, const std::vector<Index>& key) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(const Selection selection, Selection::Of(x, key));
  return selection.Read();
}

Resident Updated(const Resident& x, const std::vector<Index>& key, const Operand& value) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(const Selection selection, Selection::Of(x, key));
  Resident values = internal::AsElementsOf(x, value);
  while (values.rank() > selection.rank() && values.shape()[0] == 1) values = Squeeze(values, {0});
  LINALGD_PASS_ON(values);
  return selection.Write(values);
}

Resident Take(const Resident& x, const Resident& indices, std::optional<int64_t> axis) {
  const Resident source = axis ? x : internal::Flattened(x);
  LINALGD_PASS_ON(source);
  LINALGD_ASSIGN_OR_REFUSE(const int64_t along, AxisAmong(source.rank(), axis.value_or(0)));
  return Gathered(source, along, IndicesInto(source.shape()[along], indices), "take");
}

Resident TakeAlongAxis(const Resident& x, const Resident& indices, int64_t axis) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(const int64_t along, AxisAmong(x.rank(), axis));
  if (indices.rank() == x.rank() &&
      !linalg::BroadcastShapes(Spliced(x.shape(), along, along + 1, {1}), indices.shape())) {
    return Refusal(Reason::kIndexOutOfRange, "take_along_axis: indices of shape {} do not fit shape {}",
                   FormatDims(indices.shape()), FormatDims(x.shape()));
  }
  return Apply("take", {x, IndicesInto(x.shape()[along], indices)}, Attributes().Set("axis", along), "take_along_axis");
}

Resident IndexAdd(const Resident& x, const Resident& indices, const Operand& values, int64_t axis) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(const int64_t along, AxisAmong(x.rank(), axis));
  return Scattered("index_add", x, along, IndicesInto(x.shape()[along], indices), internal::AsElementsOf(x, values),
                   "index_add");
}

}  // namespace linalgd
