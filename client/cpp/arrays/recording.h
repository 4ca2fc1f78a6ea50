// What the functions of lazy arrays are written with.
#pragma once

#include <initializer_list>

#include "client/cpp/lazy/lazy_graph.h"
#include "linalgd/linear_algebra.h"

// These return a refused array from the enclosing function: an operand that is one, or one for an error.
#define LINALGD_PASS_ON(array) \
  if ((array).empty()) return Resident(array)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define LINALGD_ASSIGN_OR_REFUSE(target, expression) \
  LINALGD_ASSIGN_THROUGH(LINALG_JOIN(linalgd_result_, __COUNTER__), target, expression)
#define LINALGD_ASSIGN_THROUGH(result, target, expression)     \
  auto result = (expression);                                  \
  if (!result.ok()) return Resident::Refused(result.status()); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

namespace linalgd::internal {

using linalg::Attributes;
using linalg::FormatDims;
using linalg::View;

template <class... Args>
Resident Refusal(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return Resident::Refused(linalg::Error(reason, format, std::forward<Args>(args)...));
}

// Records a step that has `operation`, `attributes` and `origin`. Its errors speak of the origin's label.
LazyGraph::Results Record(const std::shared_ptr<LazyStep>& step);
// One with one result. Without a label it has the operation's name.
Resident Apply(std::string_view operation, std::span<const Resident> operands, Attributes attributes = {},
               std::string_view label = {});
inline Resident Apply(std::string_view operation, std::initializer_list<Resident> operands, Attributes attributes = {},
                      std::string_view label = {}) {
  return Apply(operation, std::span(operands.begin(), operands.size()), std::move(attributes), label);
}

inline Resident Viewed(const Resident& x, View view) { return {x.value(), std::move(view)}; }
inline Resident Flattened(const Resident& x) { return Reshape(x, {-1}); }
// Entries [begin, end) of an axis that x has.
Resident Sliced(const Resident& x, int64_t axis, int64_t begin, int64_t end);

// Counted from the start.
absl::StatusOr<int64_t> AxisAmong(int64_t rank, int64_t axis);
// The same, of axes that must differ.
absl::StatusOr<Dims> AxesAmong(int64_t rank, const Axes& axes);

// The type of an array that is made from the number alone.
DType DTypeOf(const Number& number);
// The type that they compute in.
absl::StatusOr<DType> Promoted(std::span<const Operand> operands);
absl::StatusOr<DType> Promoted(const Arrays& arrays);
// x itself if it has the type.
inline Resident As(const Resident& x, DType dtype) { return x.dtype() == dtype ? x : Astype(x, dtype); }
// Integers as float64.
inline Resident AsFloating(const Resident& x) { return IsInteger(x.dtype()) ? Astype(x, DType::kFloat64) : x; }
// An array with no axes.
Resident Constant(LazyGraph& graph, const Number& number, DType dtype);
// A number becomes an array of the client of `other`, which is not empty.
Resident AsArrayLike(const Resident& other, const Operand& operand, DType dtype);
// The value for a place in x: in the type of x, unless that is of a lower kind.
Resident AsElementsOf(const Resident& x, const Operand& value);

// 0, 1, ..., count - 1, as int64.
Resident Positions(LazyGraph& graph, int64_t count);
// The row-major positions of the true elements. It waits for their count.
Resident FlatNonzero(const Resident& mask);
// Waits for the one element of an int64 array.
absl::StatusOr<int64_t> ReadInteger(const Resident& x);

}  // namespace linalgd::internal
