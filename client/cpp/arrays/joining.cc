// The functions that join and repeat arrays.
#include "client/cpp/arrays/recording.h"

namespace linalgd {

using internal::AxisAmong;
using internal::Flattened;
using internal::Refusal;
using internal::Sliced;
using linalg::FormatDims;

namespace {

// Each entry of the axis `times` over.
Resident Repeated(const Resident& x, int64_t axis, int64_t times) {
  if (times == 1) return x;
  const Resident spread = ExpandDims(x, {axis + 1});
  LINALGD_PASS_ON(spread);
  Dims shape = spread.shape();
  shape[axis + 1] = times;
  const Resident repeated = BroadcastTo(spread, shape);
  LINALGD_PASS_ON(repeated);
  shape = x.shape();
  shape[axis] *= times;
  return Reshape(repeated, shape);
}

}  // namespace

Resident Concat(const Arrays& arrays, std::optional<int64_t> axis) {
  if (arrays.empty()) return Refusal(Reason::kInvalidParameter, "concat: there must be at least one array");
  LINALGD_ASSIGN_OR_REFUSE(const DType dtype, internal::Promoted(arrays));
  Arrays parts;
  parts.reserve(arrays.size());
  for (const Resident& array : arrays) parts.push_back(internal::As(axis ? array : Flattened(array), dtype));
  LINALGD_ASSIGN_OR_REFUSE(const int64_t along, AxisAmong(parts[0].rank(), axis.value_or(0)));
  do {
    Arrays joined;
    for (size_t first = 0; first < parts.size(); first += linalg::kMaxOperands) {
      const auto group = std::span(parts).subspan(first, std::min(linalg::kMaxOperands, parts.size() - first));
      joined.push_back(internal::Apply("concat", group, linalg::Attributes().Set("axis", along)));
    }
    parts = std::move(joined);
  } while (parts.size() > 1);
  return parts[0];
}

Resident Stack(const Arrays& arrays, int64_t axis) {
  Arrays parts;
  parts.reserve(arrays.size());
  for (const Resident& array : arrays) {
    LINALGD_PASS_ON(array);
    if (array.shape() != arrays[0].shape()) {
      return Refusal(Reason::kShapeMismatch, "stack: shape {} and shape {} differ", FormatDims(arrays[0].shape()),
                     FormatDims(array.shape()));
    }
    parts.push_back(ExpandDims(array, {axis}));
  }
  return Concat(parts, axis);
}

Resident Tile(const Resident& x, const Dims& repetitions) {
  LINALGD_PASS_ON(x);
  // Every axis gets one before it for its repeats, so that there is one copy.
  const int64_t rank = std::max(x.rank(), std::ssize(repetitions));
  Dims spread;
  Dims repeated;
  Dims sizes;
  for (int64_t from_end = rank; from_end > 0; --from_end) {
    const int64_t size = from_end <= x.rank() ? x.shape()[x.rank() - from_end] : 1;
    const int64_t times = from_end <= std::ssize(repetitions) ? repetitions[repetitions.size() - from_end] : 1;
    if (times != 1) spread.push_back(1);
    if (times != 1) repeated.push_back(times);
    spread.push_back(size);
    repeated.push_back(size);
    if (__builtin_mul_overflow(size, times, &sizes.emplace_back())) sizes.back() = INT64_MAX;
  }
  return Reshape(BroadcastTo(Reshape(x, spread), repeated), sizes);
}

Resident Repeat(const Resident& x, const Operand& repeats, std::optional<int64_t> axis) {
  const Resident source = axis ? x : Flattened(x);
  LINALGD_PASS_ON(source);
  LINALGD_ASSIGN_OR_REFUSE(const int64_t along, AxisAmong(source.rank(), axis.value_or(0)));
  LINALGD_ASSIGN_OR_REFUSE(const DType dtype, internal::Promoted({&repeats, 1}));
  if (!IsInteger(dtype)) return Refusal(Reason::kUnsupportedDtype, "repeat: the counts must be integers");
  const auto negative = [] { return Refusal(Reason::kInvalidParameter, "repeat: a count is negative, or too large"); };
  if (const auto* number = std::get_if<Number>(&repeats)) {
    if (number->integer < 0 || number->integer > linalg::kMaxElements) return negative();
    return Repeated(source, along, static_cast<int64_t>(number->integer));
  }
  const Resident counts =
      BroadcastTo(internal::As(std::get<Resident>(repeats), DType::kInt64), {source.shape()[along]});
  const Resident is_bad = Any((counts < 0) | (counts > INT64_MAX / std::max<int64_t>(counts.size(), 1)));
  LINALGD_ASSIGN_OR_REFUSE(const int64_t total, internal::ReadInteger(Where(is_bad, -1, Sum(counts))));
  if (total < 0) return negative();
  return Take(source,
              SearchSorted(CumulativeSum(counts), internal::Positions(*x.value()->graph, total), /*right=*/true),
              along);
}

Resident Roll(const Resident& x, const Dims& shifts, const Axes& axes) {
  LINALGD_PASS_ON(x);
  if (!axes) return Reshape(Roll(Flattened(x), shifts, Dims(shifts.size(), 0)), x.shape());
  if (shifts.size() != 1 && shifts.size() != axes->size()) {
    return Refusal(Reason::kInvalidParameter, "roll: there are {} shifts, but {} axes", shifts.size(), axes->size());
  }
  Resident rolled = x;
  for (size_t i = 0; i < axes->size(); ++i) {
    LINALGD_ASSIGN_OR_REFUSE(const int64_t axis, AxisAmong(x.rank(), (*axes)[i]));
    const int64_t size = x.shape()[axis];
    const int64_t first = size == 0 ? 0 : (size - shifts[i % shifts.size()] % size) % size;
    if (first > 0) rolled = Concat({Sliced(rolled, axis, first, size), Sliced(rolled, axis, 0, first)}, axis);
  }
  return rolled;
}

Resident Diff(const Resident& x, int64_t axis, int64_t n, const std::optional<Resident>& prepend,
              const std::optional<Resident>& append) {
  LINALGD_PASS_ON(x);
  LINALGD_ASSIGN_OR_REFUSE(const int64_t along, AxisAmong(x.rank(), axis));
  if (n < 0) return Refusal(Reason::kInvalidParameter, "diff: n must not be negative, but is {}", n);
  if (n == 0) return x;
  Dims edge = x.shape();
  edge[along] = 1;
  Arrays parts = {x};
  if (prepend) parts.insert(parts.begin(), prepend->rank() == 0 ? BroadcastTo(*prepend, edge) : *prepend);
  if (append) parts.push_back(append->rank() == 0 ? BroadcastTo(*append, edge) : *append);
  Resident differences = parts.size() > 1 ? Concat(parts, along) : x;
  for (; n > 0 && !differences.empty() && differences.shape()[along] > 0; --n) {
    const int64_t size = differences.shape()[along];
    const Resident later = Sliced(differences, along, 1, size);
    const Resident earlier = Sliced(differences, along, 0, size - 1);
    differences = later.dtype() == DType::kBool ? NotEqual(later, earlier) : later - earlier;
  }
  return differences;
}

}  // namespace linalgd
