// Sorting, searching and sets.
#include "client/cpp/arrays/recording.h"

namespace linalgd {
namespace {

using internal::Apply;
using internal::Flattened;
using internal::Sliced;
using linalg::Attributes;

Resident AlongAxis(std::string_view operation, const Resident& x, int64_t axis, bool descending) {
  const Resident sorted = Apply(operation, {MoveAxis(x, {axis}, {-1})}, Attributes().Set("descending", descending));
  return MoveAxis(sorted, {-1}, {axis});
}

// Complex numbers go by their real parts, and then by their imaginary ones.
Resident OrderOf(const Resident& vector) {
  if (!IsComplex(vector.dtype())) return Argsort(vector);
  const Resident by_imag = Argsort(Imag(vector));
  return Take(by_imag, Argsort(Take(Real(vector), by_imag)));
}

}  // namespace

Resident internal::FlatNonzero(const Resident& mask) {
  LINALGD_ASSIGN_OR_REFUSE(const int64_t count, ReadInteger(CountNonzero(mask)));
  return Apply("nonzero", {mask}, Attributes().Set("count", count));
}

Resident Sort(const Resident& x, int64_t axis, bool descending) { return AlongAxis("sort", x, axis, descending); }
Resident Argsort(const Resident& x, int64_t axis, bool descending) { return AlongAxis("argsort", x, axis, descending); }

Resident SearchSorted(const Resident& sorted, const Operand& values, bool right) {
  LINALGD_ASSIGN_OR_REFUSE(const DType dtype, internal::Promoted(std::array<Operand, 2>{sorted, values}));
  return Apply("searchsorted", {internal::As(sorted, dtype), internal::AsArrayLike(sorted, values, dtype)},
               Attributes().Set("right", right));
}

Resident IsIn(const Operand& elements, const Operand& tested) {
  LINALGD_ASSIGN_OR_REFUSE(const DType dtype, internal::Promoted(std::array{elements, tested}));
  const auto* array = std::get_if<Resident>(elements.index() == 0 ? &elements : &tested);
  if (array == nullptr)
    return internal::Refusal(Reason::kUnsupportedDtype, "isin: at least one operand must be an array");
  const Resident x = internal::AsArrayLike(*array, elements, dtype);
  const Resident set = Flattened(internal::AsArrayLike(*array, tested, dtype));
  LINALGD_PASS_ON(x);
  LINALGD_PASS_ON(set);
  if (set.view().count() == 0) return BroadcastTo(internal::AsArrayLike(x, false, DType::kBool), x.shape());
  if (IsComplex(dtype)) {
    const Resident numbers = Unique(Concat({x, set}, std::nullopt))[2];
    return IsIn(Reshape(Sliced(numbers, 0, 0, x.size()), x.shape()), Sliced(numbers, 0, x.size(), numbers.size()));
  }
  const Resident sorted = Sort(set);
  return Equal(Take(sorted, SearchSorted(Sliced(sorted, 0, 0, set.size() - 1), x)), x);
}

Arrays Nonzero(const Resident& x) {
  if (x.empty()) return {x};
  if (x.rank() == 0) return {internal::Refusal(Reason::kShapeMismatch, "nonzero: the array needs at least one axis")};
  Arrays indices(x.rank());
  Resident rest = internal::FlatNonzero(internal::As(x, DType::kBool));
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    const Resident before = FloorDivide(rest, x.shape()[axis]);
    indices[axis] = std::exchange(rest, before) - before * x.shape()[axis];
  }
  indices[0] = rest;
  return indices;
}

Arrays Unique(const Resident& x) {
  const Resident flat = Flattened(x);
  if (flat.empty()) return Arrays(4, flat);
  const int64_t count = flat.size();
  const auto constant = [&](const Number& value, int64_t size) {
    return BroadcastTo(internal::AsArrayLike(flat, value, internal::DTypeOf(value)), {size});
  };
  if (count == 0) return {flat, constant(0, 0), Reshape(constant(0, 0), x.shape()), constant(0, 0)};
  const Resident order = OrderOf(flat);
  const Resident sorted = IsComplex(x.dtype()) ? Take(flat, order) : Sort(flat);
  const Resident is_first =
      Concat({constant(true, 1), NotEqual(Sliced(sorted, 0, 1, count), Sliced(sorted, 0, 0, count - 1))});
  const Resident starts = internal::FlatNonzero(is_first);
  const Resident inverse = Updated(constant(0, count), {order}, CumulativeSum(is_first) - 1);
  return {Take(sorted, starts), Take(order, starts), Reshape(inverse, x.shape()),
          Diff(starts, 0, 1, {}, constant(count, 1))};
}

}  // namespace linalgd
