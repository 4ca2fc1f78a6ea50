// Operations that make, move, find and sort the elements of arrays.
//
// An index is from -size to size - 1, and a negative one counts from the end. Kernels read each index once, report one
// that is out of range to their IndexGuard, and use 0 in its place; the engine then fails the call.
#include "core/ops/array/indexing.h"

#include <algorithm>
#include <cmath>

#include "core/ops/families.h"
#include "core/tensor/dtype_sets.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

using Integers = std::vector<int64_t>;

View& ViewOf(Binding& binding, size_t operand) { return binding.operands[operand]->view; }

absl::StatusOr<int> CheckedAxis(const Attributes& attributes, const View& x) {
  const int64_t axis = attributes.At<int64_t>("axis");
  const int rank = static_cast<int>(x.rank());
  if (axis >= -rank && axis < rank) return AxisOf(attributes, rank);
  return Error(Reason::kInvalidParameter, "an array of shape {} has no axis {}", FormatDims(x.shape), axis);
}

// Gives the result its shape, and counts each of its elements as an item. A client may cut the first `leading` axes,
// which the operands share with it.
absl::Status Conclude(Binding& binding, Dims shape, size_t leading, double element_flops = 1) {
  LINALG_RETURN_IF_ERROR(CheckShape(shape));
  for (std::optional<BoundOperand>& operand : binding.operands) {
    operand->core_rank = operand->view.rank() - std::min(leading, operand->view.rank());
  }
  binding.results[0] = {.shape = shape, .core_rank = shape.size() - leading};
  binding.batch = std::move(shape);
  binding.item_flops = element_flops;
  return absl::OkStatus();
}

// For work that grows with an operand rather than with the result.
void CountAlso(Binding& binding, const View& operand) {
  binding.item_flops += static_cast<double>(operand.count()) / std::max<int64_t>(ElementCount(binding.batch), 1);
}

absl::Status CheckSameRank(const View& x, const View& other, std::string_view name) {
  if (other.rank() == x.rank()) return absl::OkStatus();
  return Error(Reason::kShapeMismatch, "{} needs as many axes as shape {} has, but has shape {}", name,
               FormatDims(x.shape), FormatDims(other.shape));
}

absl::Status CheckCanIndex(int64_t size, int64_t indices) {
  if (size > 0 || indices == 0) return absl::OkStatus();
  return Error(Reason::kIndexOutOfRange, "every index is out of range for an axis of size 0");
}

// arange: start + i step, computed in the operands' type and then cast.
absl::Status InferArange(const Attributes& attributes, Binding& binding) {
  if (ViewOf(binding, 0).rank() + ViewOf(binding, 1).rank() > 0) {
    return Error(Reason::kShapeMismatch, "start and step must have no axes");
  }
  binding.result_dtype = attributes.Get<DType>("dtype").value_or(binding.dtype);
  return Conclude(binding, {attributes.At<int64_t>("count")}, 0);
}

// take: y[i..., j, k...] = x[i..., indices[i..., j, k...], k...]. The other axes of the two broadcast.
absl::Status InferTake(const Attributes& attributes, Binding& binding) {
  View& x = ViewOf(binding, 0);
  View& indices = ViewOf(binding, 1);
  LINALG_ASSIGN_OR_RETURN(const int axis, CheckedAxis(attributes, x));
  LINALG_RETURN_IF_ERROR(CheckSameRank(x, indices, "indices"));
  Dims others = x.shape;
  const int64_t size = std::exchange(others[axis], 1);
  const std::optional<Dims> shape = BroadcastShapes(others, indices.shape);
  if (!shape) {
    return Error(Reason::kShapeMismatch, "x of shape {} and indices of shape {} do not broadcast off axis {}",
                 FormatDims(x.shape), FormatDims(indices.shape), axis);
  }
  // If one table serves all the items, the indices can be cut along the axis too.
  const bool is_table = ElementCount(std::span(x.shape).first(axis)) == 1;
  LINALG_RETURN_IF_ERROR(Conclude(binding, *shape, is_table ? axis + 1 : axis));
  if (is_table) binding.operands[0]->core_rank = x.rank();
  indices = indices.BroadcastTo(*shape);
  others = *shape;
  others[axis] = size;
  x = x.BroadcastTo(others);
  return CheckCanIndex(size, ElementCount(*shape));
}

// index_add and index_put: x, with values[i..., j, k...] added to or put at [i..., indices[j], k...]. Of equal
// indices, the last puts its value. Sums are in double precision, and their order is fixed if the call is repeatable.
absl::Status InferScatter(const Attributes& attributes, Binding& binding) {
  const View& x = ViewOf(binding, 0);
  const View& indices = ViewOf(binding, 1);
  View& values = ViewOf(binding, 2);
  LINALG_ASSIGN_OR_RETURN(const int axis, CheckedAxis(attributes, x));
  if (indices.rank() != 1) {
    return Error(Reason::kShapeMismatch, "indices needs one axis, but has shape {}", FormatDims(indices.shape));
  }
  LINALG_RETURN_IF_ERROR(CheckSameRank(x, values, "values"));
  Dims shape = x.shape;
  shape[axis] = indices.shape[0];
  LINALG_RETURN_IF_ERROR(CheckShape(shape));
  if (BroadcastShapes(shape, values.shape) != shape) {
    return Error(Reason::kShapeMismatch, "values of shape {} must broadcast to {}", FormatDims(values.shape),
                 FormatDims(shape));
  }
  LINALG_RETURN_IF_ERROR(Conclude(binding, x.shape, axis));
  binding.operands[1]->core_rank = 1;
  values = values.BroadcastTo(shape);
  CountAlso(binding, values);
  return CheckCanIndex(x.shape[axis], values.count());
}

// assign: x, with values[i...] put at [starts + i steps...].
absl::Status InferAssign(const Attributes& attributes, Binding& binding) {
  const View& x = ViewOf(binding, 0);
  const View& values = ViewOf(binding, 1);
  const auto starts = attributes.At<Integers>("starts");
  const auto steps = attributes.At<Integers>("steps");
  LINALG_RETURN_IF_ERROR(CheckSameRank(x, values, "values"));
  if (starts.size() != x.rank() || steps.size() != x.rank()) {
    return Error(Reason::kInvalidParameter, "starts and steps need an entry for each axis of shape {}",
                 FormatDims(x.shape));
  }
  size_t leading = 0;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape[axis];
    const int64_t count = values.shape[axis];
    const auto is_inside = [&](double position) { return count == 0 || (position >= 0 && position < size); };
    if (steps[axis] == 0 || std::abs(1.0 * steps[axis]) > std::max<int64_t>(size, 1) || !is_inside(starts[axis]) ||
        !is_inside(starts[axis] + (count - 1.0) * steps[axis])) {
      return Error(Reason::kInvalidParameter, "{} places from {} in steps of {} do not fit axis {} of shape {}", count,
                   starts[axis], steps[axis], axis, FormatDims(x.shape));
    }
    if (leading == axis && count == size && steps[axis] == 1) ++leading;
  }
  return Conclude(binding, x.shape, leading);
}

absl::Status InferConcat(const Attributes& attributes, Binding& binding) {
  const View& first = ViewOf(binding, 0);
  LINALG_ASSIGN_OR_RETURN(const int axis, CheckedAxis(attributes, first));
  Dims shape = first.shape;
  for (size_t i = 1; i < binding.operands.size(); ++i) {
    Dims others = ViewOf(binding, i).shape;
    if (others.size() == shape.size()) shape[axis] += std::exchange(others[axis], first.shape[axis]);
    if (others != first.shape) {
      return Error(Reason::kShapeMismatch, "shape {} and shape {} must agree off axis {}", FormatDims(first.shape),
                   FormatDims(ViewOf(binding, i).shape), axis);
    }
  }
  return Conclude(binding, std::move(shape), axis);
}

// nonzero: the row-major positions of the first `count` true elements, and 0 in any places that are left.
absl::Status InferNonzero(const Attributes& attributes, Binding& binding) {
  LINALG_RETURN_IF_ERROR(Conclude(binding, {attributes.At<int64_t>("count")}, 0));
  CountAlso(binding, ViewOf(binding, 0));
  return absl::OkStatus();
}

// searchsorted, sort and argsort put NaN last, and take -0 and 0 as equal. Sorting is stable, descending too.
absl::Status InferSearch(const Attributes& /*attributes*/, Binding& binding) {
  const View& sorted = ViewOf(binding, 0);
  const View& values = ViewOf(binding, 1);
  if (sorted.rank() != 1) {
    return Error(Reason::kShapeMismatch, "x1 needs one axis, but has shape {}", FormatDims(sorted.shape));
  }
  LINALG_RETURN_IF_ERROR(Conclude(binding, values.shape, values.rank(), 4 * std::log2(sorted.shape[0] + 2.0)));
  binding.operands[0]->core_rank = 1;
  return absl::OkStatus();
}

absl::Status InferSort(const Attributes& /*attributes*/, Binding& binding) {
  const View& x = ViewOf(binding, 0);
  if (x.rank() == 0) return Error(Reason::kShapeMismatch, "x needs at least 1 axis, but has none");
  if (x.shape.back() > INT32_MAX) {
    return Error(Reason::kTooLarge, "it sorts up to {} elements at a time, but x has shape {}", INT32_MAX,
                 FormatDims(x.shape));
  }
  return Conclude(binding, x.shape, x.rank() - 1, 4 * std::log2(x.shape.back() + 2.0));
}

Operation Row(std::string_view name, std::string_view signature, std::span<const DType> dtypes, std::string_view doc,
              decltype(Operation::infer) infer, std::vector<AttributeSpec> attributes) {
  return {.name = name,
          .doc = doc,
          .kind = Kind::kIndexing,
          .signature = Signature(signature),
          .dtypes = dtypes,
          .attributes = std::move(attributes),
          .infer = infer,
          .updates = infer == InferAssign || infer == InferScatter};
}

StridedArray Restrided(StridedArray array, std::span<const int64_t> shape, std::span<const int64_t> strides) {
  array.shape = shape;
  array.strides = strides;
  return array;
}

}  // namespace

int AxisOf(const Attributes& attributes, int rank) {
  const int axis = attributes.At<int>("axis");
  return axis < 0 ? axis + rank : axis;
}

absl::Status InferAlongAxis(const Attributes& attributes, Binding& binding) {
  LINALG_ASSIGN_OR_RETURN(const int axis, CheckedAxis(attributes, ViewOf(binding, 0)));
  return Conclude(binding, ViewOf(binding, 0).shape, axis);
}

ArrayCopy ArrayCopy::Between(const StridedArray& from, const StridedArray& to) {
  ArrayCopy copy{from.data, to.data, from.dtype, to.dtype, LoopNest(std::array{from, to})};
  if (copy.nest.rank > 1) copy.nest = copy.nest.SortedBy(1);
  return copy;
}

ArrayCopy ArrayCopy::Between(int64_t count, const MatrixBatch& from, const MatrixBatch& to) {
  const std::array shape = {count, to.rows, to.cols};
  const std::array from_strides = {from.item_stride, from.row_stride, from.col_stride};
  const std::array to_strides = {to.item_stride, to.row_stride, to.col_stride};
  return Between({static_cast<std::byte*>(from.data), from.dtype, shape, from_strides},
                 {static_cast<std::byte*>(to.data), to.dtype, shape, to_strides});
}

ArrayCopy ConcatCopy(std::span<const StridedArray> arrays, int axis, size_t operand, int64_t position) {
  StridedArray part = arrays.back();
  part.data += position * part.strides[axis] * SizeOf(part.dtype);
  return ArrayCopy::Between(arrays[operand], part);
}

ArrayCopy AssignCopy(std::span<const StridedArray> arrays, const Attributes& attributes) {
  const StridedArray& values = arrays[1];
  StridedArray part = arrays[2];
  if (ElementCount(values.shape) == 0) return ArrayCopy::Between(values, part);
  const auto starts = attributes.At<Integers>("starts");
  auto strides = attributes.At<Integers>("steps");
  for (int axis = 0; axis < part.rank(); ++axis) {
    part.data += starts[axis] * part.strides[axis] * SizeOf(part.dtype);
    strides[axis] *= part.strides[axis];
  }
  return ArrayCopy::Between(values, Restrided(part, values.shape, strides));
}

IndexedAxis IndexedAxis::OfTake(std::span<const StridedArray> arrays, const Attributes& attributes) {
  const StridedArray& x = arrays[0];
  const int axis = AxisOf(attributes, x.rank());
  Dims strides(x.strides.begin(), x.strides.end());
  strides[axis] = 0;
  return {LoopNest(std::array{Restrided(x, arrays[2].shape, strides), arrays[1]}), x.shape[axis], x.strides[axis]};
}

IndexedAxis IndexedAxis::OfScatter(std::span<const StridedArray> arrays, const Attributes& attributes) {
  const StridedArray& values = arrays[2];
  const StridedArray& y = arrays[3];
  const int axis = AxisOf(attributes, y.rank());
  Dims strides(y.strides.begin(), y.strides.end());
  Dims positions(y.rank(), 0);
  strides[axis] = 0;
  positions[axis] = 1;
  return {LoopNest(std::array{values, Restrided(y, values.shape, strides), Restrided(y, values.shape, positions)}),
          y.shape[axis], y.strides[axis]};
}

std::span<const Operation> IndexingOperations() {
  using attribute::Required;
  const auto count = [] { return Required(attribute::Integer("count", "The length of the result.")); };
  const auto descending = [] { return attribute::Bool("descending", "Puts the largest first."); };
  static const std::vector<Operation> kRows = {
      Row("arange", "start step -> y", kProgressionDTypes, "start + i step, for each i below count.", InferArange,
          {count(), attribute::Type("dtype", "The type of the result. Absent is the operands'.")}),
      Row("take", "x indices:i64 -> y", kAllDTypes, "The array API standard's take_along_axis.", InferTake,
          {attribute::Axis()}),
      Row("index_add", "x indices:i64 values -> y", kNumericDTypes,
          "x, with values added at a vector of indices along the axis.", InferScatter, {attribute::Axis()}),
      Row("index_put", "x indices:i64 values -> y", kAllDTypes,
          "x, with values put at a vector of indices along the axis. The last of equal indices counts.", InferScatter,
          {attribute::Axis()}),
      Row("assign", "x values -> y", kAllDTypes, "x, with values put at a slice of each axis.", InferAssign,
          {Required(attribute::Integers("starts", "The first place along each axis.")),
           Required(attribute::Integers("steps", "From each place to the next."))}),
      Row("concat", "x... -> y", kAllDTypes, "The operands, end to end along the axis.", InferConcat,
          {attribute::Axis()}),
      Row("nonzero", "x -> y:i64", kBoolDTypes,
          "The row-major positions of the first true elements, and 0 if there are no more.", InferNonzero, {count()}),
      Row("searchsorted", "x1 x2 -> y:i64", kOrderedDTypes,
          "For each element of x2, how many of the ascending vector x1 come before it.", InferSearch,
          {attribute::Bool("right", "Counts equal ones too.")}),
      Row("sort", "x -> y", kOrderedDTypes, "x, stably sorted along its last axis. NaN is the largest.", InferSort,
          {descending()}),
      Row("argsort", "x -> y:i64", kOrderedDTypes, "Where the elements of sort come from.", InferSort, {descending()}),
  };
  return kRows;
}

}  // namespace linalg
