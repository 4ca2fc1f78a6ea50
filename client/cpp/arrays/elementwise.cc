// Numbers, promotion, casts and the element-wise functions.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "client/cpp/arrays/recording.h"
#include "core/ops/registry.h"

namespace linalgd {

using linalg::Contains;
using linalg::Error;
using linalg::Function;
using Kind = Number::Kind;

namespace internal {
namespace {

Kind KindOf(DType dtype) {
  if (IsInteger(dtype)) return dtype == DType::kBool ? Kind::kBool : Kind::kInteger;
  return IsComplex(dtype) ? Kind::kComplex : Kind::kReal;
}

std::pair<absl::int128, absl::int128> RangeOf(DType dtype) { return WithScalar(dtype, linalg::IntegerRangeOf()); }

absl::Status NoCommonType(DType a, DType b) {
  return Error(Reason::kUnsupportedDtype, "no type holds both {} and {}; convert one with astype", NameOf(a),
               NameOf(b));
}

}  // namespace

DType DTypeOf(const Number& number) {
  return std::array{DType::kBool, DType::kInt64, DType::kFloat64, DType::kComplex128}.at(
      static_cast<size_t>(number.kind));
}

absl::StatusOr<DType> Promoted(std::span<const Operand> operands) {
  std::optional<DType> dtype;
  const Number* highest = nullptr;
  std::optional<DType> unheld;  // A floating operand may still come, and hold it.
  for (const Operand& operand : operands) {
    if (const auto* number = std::get_if<Number>(&operand)) {
      if (highest == nullptr || number->kind > highest->kind) highest = number;
      continue;
    }
    const auto& array = std::get<Resident>(operand);
    if (array.empty()) return array.status();
    const std::optional<DType> both = linalg::Promote(dtype.value_or(array.dtype()), array.dtype());
    (both ? dtype : unheld) = both.value_or(array.dtype());
  }
  if (unheld && IsInteger(*dtype)) return NoCommonType(*dtype, *unheld);
  if (unheld) dtype = linalg::Promote(*dtype, *unheld);
  if (highest == nullptr || (dtype && highest->kind <= KindOf(*dtype))) return dtype.value_or(DType::kFloat64);
  return dtype && KindOf(*dtype) == Kind::kReal ? *linalg::Promote(*dtype, DType::kComplex64) : DTypeOf(*highest);
}

absl::StatusOr<DType> Promoted(const Arrays& arrays) {
  return Promoted(std::vector<Operand>(arrays.begin(), arrays.end()));
}

Resident Constant(LazyGraph& graph, const Number& number, DType dtype) {
  if (number.kind == Kind::kComplex && !IsComplex(dtype) && dtype != DType::kBool) {
    return Refusal(Reason::kUnsupportedDtype, "a complex number cannot become {}", NameOf(dtype));
  }
  absl::int128 integer = number.integer;
  if (KindOf(dtype) == Kind::kInteger) {
    const double real = number.value.real();
    if (number.kind == Kind::kReal) integer = std::abs(real) < 0x1p100 ? absl::int128(real) : absl::Int128Max();
    if (const auto [least, most] = RangeOf(dtype); integer < least || integer > most) {
      const std::string text = std::abs(real) < 0x1p53 || number.kind == Kind::kReal
                                   ? fmt::format("{}", real)
                                   : fmt::format("about {:.4g}", real);
      return Resident::Refused(
          linalg::ErrorWithReasonName(absl::StatusCode::kInvalidArgument, "NUMBER_OUT_OF_RANGE",
                                      fmt::format("{} is out of range for {}", text, NameOf(dtype))));
    }
  }
  return WithScalar(dtype, [&]<class T>() {
    T element;
    if constexpr (std::is_same_v<T, bool>) {
      element = number.value != 0.0;
    } else if constexpr (std::is_integral_v<T>) {
      element = static_cast<T>(absl::Int128Low64(integer));
    } else {
      element = linalg::ScalarAs<T>(number.value);
    }
    return graph.Local(dtype, {}, std::string(reinterpret_cast<const char*>(&element), sizeof(element)));
  });
}

Resident AsArrayLike(const Resident& other, const Operand& operand, DType dtype) {
  const auto* number = std::get_if<Number>(&operand);
  return number != nullptr ? Constant(*other.value()->graph, *number, dtype) : As(std::get<Resident>(operand), dtype);
}

Resident AsElementsOf(const Resident& x, const Operand& value) {
  const auto* array = std::get_if<Resident>(&value);
  if (array != nullptr && array->empty()) return *array;
  const DType own = array != nullptr ? array->dtype() : DTypeOf(std::get<Number>(value));
  if (KindOf(own) <= KindOf(x.dtype())) return AsArrayLike(x, value, x.dtype());
  return Refusal(Reason::kUnsupportedDtype, "an array of {} cannot hold {} values; convert them with astype",
                 NameOf(x.dtype()), NameOf(own));
}

}  // namespace internal

namespace {

using internal::Apply;
using internal::As;
using internal::Refusal;
using linalg::View;

// Whether its strides fall from axis to axis in this order, wherever they matter.
bool RunsInOrder(const View& view, const Dims& order) {
  int64_t last = INT64_MAX;
  for (const int64_t axis : order) {
    if (view.shape[axis] == 1 || view.strides[axis] == 0) continue;
    if (std::abs(view.strides[axis]) > std::exchange(last, std::abs(view.strides[axis]))) return false;
  }
  return true;
}

// The order of the axes in memory, if it is not row-major, and the operands that are not broadcast agree on it.
std::optional<Dims> SharedOrder(std::span<const Resident> operands) {
  const auto is_smaller = [](const Resident& a, const Resident& b) { return a.size() < b.size(); };
  const Resident& largest = *std::ranges::max_element(operands, is_smaller);
  if (largest.rank() < 2 || largest.empty() || largest.value()->is_streamed) return std::nullopt;
  const View& view = largest.view();
  Dims order(view.rank());
  std::iota(order.begin(), order.end(), 0);
  if (RunsInOrder(view, order) || std::ranges::count(view.strides, 0) > 0) return std::nullopt;
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return std::abs(view.strides[axis]); });
  const bool agree = std::ranges::all_of(operands, [&](const Resident& operand) {
    return !operand.empty() && linalg::BroadcastShapes(operand.shape(), view.shape) == view.shape &&
           RunsInOrder(operand.view().BroadcastTo(view.shape), order);
  });
  return agree ? std::optional(order) : std::nullopt;
}

// A transposed array is passed over in the order of its memory, and gives a result that is transposed too.
Resident ApplyInOrder(std::string_view operation, std::span<Resident> operands, linalg::Attributes attributes,
                      std::string_view label) {
  const std::optional<Dims> order = SharedOrder(operands);
  if (!order) return Apply(operation, operands, std::move(attributes), label);
  Dims back(order->size());
  for (size_t axis = 0; axis < back.size(); ++axis) back[(*order)[axis]] = static_cast<int64_t>(axis);
  for (Resident& operand : operands) {
    Dims shape = operand.shape();
    shape.insert(shape.begin(), back.size() - shape.size(), 1);
    operand = PermuteDims(BroadcastTo(operand, shape), *order);
  }
  return PermuteDims(Apply(operation, operands, std::move(attributes), label), back);
}

// The value of a function that does nothing to a type, or always the same, and so has no kernel for it.
std::optional<Resident> WithoutStep(Function function, const Resident& x) {
  const auto all = [&](const Number& value, DType dtype) {
    return BroadcastTo(internal::AsArrayLike(x, value, dtype), x.shape());
  };
  switch (function) {
    case Function::kConj:
    case Function::kReal:
      return x;
    case Function::kImag:
      return all(0, x.dtype());
    case Function::kCeil:
    case Function::kFloor:
    case Function::kRound:
    case Function::kTrunc:
      return IsInteger(x.dtype()) ? std::optional(x) : std::nullopt;
    case Function::kIsFinite:
    case Function::kIsInf:
    case Function::kIsNan:
      return all(function == Function::kIsFinite, DType::kBool);
    default:
      return std::nullopt;
  }
}

}  // namespace

Resident Astype(const Resident& x, DType dtype) {
  Resident operand = x;
  return ApplyInOrder("cast", {&operand, 1}, std::move(linalg::Attributes().Set("dtype", dtype)), "astype");
}

Resident Elementwise(Function function, std::span<const Operand> operands) {
  const linalg::FunctionRow& row = RowOf(function);
  const std::string_view label = function == Function::kPlus ? "add" : row.name;
  const auto array = std::ranges::find_if(operands, [](const Operand& operand) { return operand.index() == 0; });
  if (array == operands.end() || std::ssize(operands) != ArityOf(row.form)) {
    return Refusal(Reason::kUnsupportedDtype, "{} takes {} operands, of which at least one is an array", label,
                   ArityOf(row.form));
  }
  const auto& x = std::get<Resident>(*array);
  LINALGD_PASS_ON(x);
  const size_t conditions = row.form == linalg::Form::kSelection ? 1 : 0;
  LINALGD_ASSIGN_OR_REFUSE(DType dtype, internal::Promoted(operands.subspan(conditions)));
  if (!Contains(row.dtypes, dtype)) {
    if (dtype == DType::kBool && (function == Function::kConj || function == Function::kRound)) {
      return Refusal(Reason::kUnsupportedDtype, "{}: x must hold numbers, but is bool", label);
    }
    if (std::optional<Resident> result = WithoutStep(function, x)) return *std::move(result);
    if (row.dtypes.size() == 1) dtype = DType::kBool;
    if (IsInteger(dtype) && Contains(row.dtypes, DType::kFloat64) && !Contains(row.dtypes, DType::kInt64)) {
      dtype = DType::kFloat64;
    }
  }
  if (const auto* exponent = function == Function::kPow ? std::get_if<Number>(&operands[1]) : nullptr) {
    if (exponent->value == 2.0) return Square(As(x, dtype));
  }
  if (const size_t side = operands[0].index() == 0 ? 1 : 0; row.form == linalg::Form::kComparison && IsInteger(dtype)) {
    // Every element compares with a number beyond its type as 0 does.
    const auto* number = std::get_if<Number>(&operands[side]);
    if (const auto [least, most] = internal::RangeOf(dtype);
        number != nullptr && (number->integer < least || number->integer > most)) {
      std::array<Operand, 2> instead = {operands[0], operands[1]};
      instead[1 - side] = internal::AsArrayLike(x, 0, DType::kFloat64);
      return BroadcastTo(Elementwise(function, instead), x.shape());
    }
  }
  absl::InlinedVector<Resident, 3> arrays;
  for (const Operand& operand : operands) {
    arrays.push_back(internal::AsArrayLike(x, operand, arrays.size() < conditions ? DType::kBool : dtype));
  }
  return ApplyInOrder(row.name, {arrays.data(), arrays.size()}, {}, label);
}

Resident Clamp(const Resident& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  LINALGD_PASS_ON(x);
  std::vector<Operand> operands = {x};
  for (const std::optional<Operand>& bound : {min, max}) {
    if (!bound) continue;
    auto* number = std::get_if<Number>(&operands.emplace_back(*bound));
    if (number == nullptr || number->kind != Kind::kInteger || internal::KindOf(x.dtype()) != Kind::kInteger) continue;
    const auto [least, most] = internal::RangeOf(x.dtype());
    *number = std::clamp(number->integer, least, most);
  }
  if (operands.size() == 1) return x;
  const Resident clipped = Elementwise(!max   ? Function::kMaximum
                                       : !min ? Function::kMinimum
                                              : Function::kClip,
                                       operands);
  return internal::KindOf(clipped.dtype()) == internal::KindOf(x.dtype()) ? As(clipped, x.dtype()) : clipped;
}

}  // namespace linalgd
