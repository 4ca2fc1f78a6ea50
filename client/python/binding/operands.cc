#include "client/python/binding/operands.h"

#include <numeric>

namespace linalgd::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)
using linalg::Error;

nb::handle array_type;

DType CheckedDType(nb::handle dtype, const Label& label) {
  if (const std::optional<DType> known = DTypeOf(dtype)) return *known;
  Raise(Error(Reason::kUnsupportedDtype,
              "{} must hold integers, or floating-point numbers of up to double precision, but its type is {}",
              label.Text(), nb::str(dtype).c_str()));
}

Dims AxesInOrder(size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims Swapped(size_t rank) {
  if (rank < 2) Raise(Error(Reason::kShapeMismatch, "mT needs two axes, but there are {}", rank));
  Dims axes = AxesInOrder(rank);
  std::swap(axes[rank - 2], axes[rank - 1]);
  return axes;
}

StepResult Rearranged(const StepResult& whole, Dims axes) {
  Dims shape;
  for (int64_t& axis : axes) {
    shape.push_back(axis == kNewAxis ? 1 : nb::cast<int64_t>(whole.shape[axis]));
    if (whole.value.axes && axis != kNewAxis) axis = whole.value.axes->at(axis);
  }
  return {{whole.value.program, whole.value.node, std::move(axes)}, whole.dtype, ShapeOf(shape)};
}

StepResult Indexed(const StepResult& whole, nb::handle key) {
  if (nb::isinstance<nb::tuple>(key) && nb::len(key) == 2 && key[0].is(nb::ellipsis())) {
    const nb::object last = key[1];
    Dims axes = AxesInOrder(whole.shape.size());
    if (last.is_none()) {
      axes.push_back(kNewAxis);
      return Rearranged(whole, axes);
    }
    if (PyLong_Check(last.ptr()) && last.equal(nb::int_(0)) && !axes.empty() && DimsOf(whole.shape).back() == 1) {
      return Rearranged(whole, AxesInOrder(axes.size() - 1));
    }
  }
  Raise(Error(Reason::kInvalidProgram,
              "a step's result takes only [..., None] and, if its last axis has length 1, [..., 0]"));
}

void MakeOpaque(nb::handle type, std::string_view remedy) {
  const std::string text =
      fmt::format("a {} cannot be compared or tested for truth; {}", nb::str(type.attr("__name__")).c_str(), remedy);
  for (const char* name : {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__contains__", "__bool__"}) {
    const std::string signature = fmt::format("def {}(self, *other: object) -> bool", name);
    nb::cpp_function_def([text](nb::handle, const nb::args&) -> bool { throw nb::type_error(text.c_str()); },
                         nb::scope(type), nb::name(name), nb::is_method(), nb::sig(signature.c_str()));
  }
}

void BindValue(nb::module_& module) {
  nb::class_<StepResult> type(
      module, "Value",
      "The result of a program's step. Later steps take it as an operand; `fetch` or `keep` it to see it.");
  type.def_ro("shape", &StepResult::shape)
      .def_prop_ro(
          "dtype", [](const StepResult& self) { return NumPyDType(self.dtype); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"))
      .def_prop_ro("ndim", [](const StepResult& self) { return self.shape.size(); })
      .def_prop_ro(
          "mT", [](const StepResult& self) { return Rearranged(self, Swapped(self.shape.size())); },
          "With the last two axes exchanged.")
      .def_ro("_is_report", &StepResult::is_report)
      .def("__getitem__", Indexed, "key"_a.none(),
           "`v[..., None]` makes a batch of vectors one of columns, and `v[..., 0]` undoes that.")
      .def(
          "__array__",
          [](const StepResult&, const nb::args&, const nb::kwargs&) {
            Raise(Error(
                Reason::kInvalidProgram,
                "a step's result has no elements; give it to its program's methods, such as matmul, fetch or keep"));
          },
          nb::sig("def __array__(self, *args: object, **kwargs: object) -> numpy.typing.NDArray[typing.Any]"))
      .def("__repr__", [](const StepResult& self) {
        return fmt::format("Value(shape={}, dtype={})", nb::repr(self.shape).c_str(), NameOf(self.dtype));
      });
  MakeOpaque(type, "fetch it, and look at it once its program has run");
}

}  // namespace

std::pair<nb::object, internal::HostArray> AsNumPy(nb::handle given, const Label& label) {
  nb::object array =
      given.type().is(array_type) ? nb::borrow(given) : Call(Imported("_dtypes", "to_array"), given, label.Text());
  if (std::optional<internal::HostArray> described = Described(array)) return {array, *std::move(described)};
  CheckedDType(DTypeOfArray(array), label);
  array = Call(array.attr("copy"));
  return {array, HostArrayOf(array)};
}

Operand::Operand(nb::handle given, Label called) : label(called), object(nb::borrow(given)) {
  if (given.type().is(nb::type<StepResult>())) {
    result = nb::inst_ptr<StepResult>(given);
    dtype = result->dtype;
  } else if (!given.type().is(array_type) && nb::isinstance<Tensor>(given)) {
    tensor = nb::cast<const Tensor*>(given);
    dtype = tensor->Made().dtype();
  } else {
    std::tie(object, array) = AsNumPy(given, label);
    dtype = array.view.dtype;
  }
}

DType Promoted(std::span<const Operand> operands, bool has_complex_scalar, bool takes_half) {
  std::optional<DType> first;
  bool are_alike = true;
  bool is_double = false;
  bool is_complex = has_complex_scalar;
  for (const Operand& operand : operands) {
    if (!operand || operand.is_weak) continue;
    const DType dtype = IsInteger(operand.dtype) ? DType::kFloat64 : operand.dtype;
    if (!first) first = dtype;
    are_alike &= dtype == *first;
    is_double |= RealDTypeOf(dtype) == DType::kFloat64;
    is_complex |= IsComplex(dtype);
  }
  if (first && are_alike && takes_half && !is_complex) return *first;
  if (is_double || !first) return is_complex ? DType::kComplex128 : DType::kFloat64;
  return is_complex ? DType::kComplex64 : DType::kFloat32;
}

void BindOperands(nb::module_& module) {
  array_type = nb::object(nb::module_::import_("numpy").attr("ndarray")).release();
  BindValue(module);
  module.def(
      "make_opaque", MakeOpaque, "type"_a, "remedy"_a,
      "Has a class refuse comparisons and truth, which Python would answer by identity. It still serves as a key.");
  module.def(
      "swapped", [](size_t rank) { return ShapeOf(Swapped(rank)); }, "rank"_a,
      "The axes in order, but for the last two.");
  module.def(
      "checked", [](nb::handle dtype, std::string_view label) { return NumPyDType(CheckedDType(dtype, {label})); },
      nb::sig("def checked(dtype: numpy.dtype[typing.Any], label: str, /) -> numpy.dtype[typing.Any]"),
      "Raises if a daemon lacks the type, and gives it in this machine's byte order.");
  module.def(
      "as_array", [](nb::handle given, std::string_view label) { return AsNumPy(given, {label}).first; },
      "given"_a.none(), "label"_a,
      nb::sig("def as_array(given: object, label: str) -> numpy.typing.NDArray[typing.Any]"));
  module.def(
      "as_operand",
      [](nb::handle given, std::string_view label) {
        const bool is_array = given.type().is(array_type);
        if (!is_array && (nb::isinstance<StepResult>(given) || nb::isinstance<Tensor>(given))) return nb::borrow(given);
        return AsNumPy(given, {label}).first;
      },
      "given"_a.none(), "label"_a,
      nb::sig(
          "def as_operand(given: object, label: str) -> Value | linalgd.Resident | numpy.typing.NDArray[typing.Any]"),
      "A Value or a Resident as it is, and anything else as an array.");
}

}  // namespace linalgd::python
