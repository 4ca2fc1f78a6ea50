// The base of Python's Resident.
#include "client/python/binding/arrays.h"

#include "client/cpp/arrays/recording.h"
#include "client/python/binding/array_arguments.h"
#include "client/python/binding/recorder.h"

namespace linalgd::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)
using linalg::Function;

nb::handle resident_type;

nb::object NotImplemented() { return nb::borrow(Py_NotImplemented); }

// Nothing stands for matmul.
Resident Combined(std::optional<Function> function, nb::handle left, nb::handle right) {
  const std::array both = {left, right};
  ArrayArguments arguments(both);
  if (!function) return Matmul(arguments.As<Resident>(left), arguments.As<Resident>(right));
  return Elementwise(*function,
                     std::array{arguments.As<linalgd::Operand>(left), arguments.As<linalgd::Operand>(right)});
}

void Assign(Tensor& self, Resident array) {
  Check(array.status());
  self.Become(std::move(array));
}

void BindOperator(nb::class_<Tensor>& type, std::string_view name, std::optional<Function> function) {
  const auto define = [&](std::string_view prefix, auto method) {
    const std::string dunder = fmt::format("__{}{}__", prefix, name);
    const bool is_equality = name == "eq" || name == "ne";  // To a type checker, `object` has made these bool.
    const std::string signature =
        fmt::format("def {}(self, other: object, /) -> {}", dunder, is_equality ? "typing.Any" : "linalgd.Resident");
    type.def(dunder.c_str(), method, nb::arg().none(), nb::sig(signature.c_str()));
  };
  define("", [function](nb::handle self, nb::handle other) {
    return ArrayArguments::IsOperand(other) ? ToPython(Combined(function, self, other)) : NotImplemented();
  });
  if (function && RowOf(*function).form == linalg::Form::kComparison) return;
  define("r", [function](nb::handle self, nb::handle other) {
    return ArrayArguments::IsOperand(other) ? ToPython(Combined(function, other, self)) : NotImplemented();
  });
  define("i", [function](nb::pointer_and_handle<Tensor> self, nb::handle other) {
    if (!ArrayArguments::IsOperand(other)) return NotImplemented();
    const Resident result = internal::AsElementsOf(self.p->Made(), Combined(function, self.h, other));
    if (!result.empty() && result.shape() != self.p->Made().shape()) {
      Raise(linalg::Error(Reason::kShapeMismatch, "an array of shape {} cannot hold a result of shape {}",
                          linalg::FormatDims(self.p->Made().shape()), linalg::FormatDims(result.shape())));
    }
    Assign(*self.p, result);
    return nb::borrow(self.h);
  });
}

void BindOperators(nb::class_<Tensor>& type) {
  for (const auto& [name, function] : std::initializer_list<std::pair<std::string_view, std::optional<Function>>>{
           {"add", Function::kPlus},
           {"sub", Function::kSubtract},
           {"mul", Function::kMultiply},
           {"truediv", Function::kDivide},
           {"floordiv", Function::kFloorDivide},
           {"mod", Function::kRemainder},
           {"pow", Function::kPow},
           {"and", Function::kBitwiseAnd},
           {"or", Function::kBitwiseOr},
           {"xor", Function::kBitwiseXor},
           {"lshift", Function::kBitwiseLeftShift},
           {"rshift", Function::kBitwiseRightShift},
           {"eq", Function::kEqual},
           {"ne", Function::kNotEqual},
           {"lt", Function::kLess},
           {"le", Function::kLessEqual},
           {"gt", Function::kGreater},
           {"ge", Function::kGreaterEqual},
           {"matmul", std::nullopt}}) {
    BindOperator(type, name, function);
  }
  type.def(
      "__getitem__",
      [](nb::handle self, nb::handle key) {
        ArrayArguments arguments({&self, 1});
        return ToPython(At(arguments.As<Resident>(self), arguments.As<std::vector<Index>>(key)));
      },
      nb::arg().none(), nb::sig("def __getitem__(self, key: object, /) -> linalgd.Resident"));
  type.def(
      "__setitem__",
      [](nb::handle self, nb::handle key, nb::handle value) {
        ArrayArguments arguments({&self, 1});
        Assign(nb::cast<Tensor&>(self), Updated(arguments.As<Resident>(self), arguments.As<std::vector<Index>>(key),
                                                arguments.As<linalgd::Operand>(value)));
      },
      nb::arg().none(), nb::arg());
}

void Release(const Tensor& self) {
  const Resident resident = self.resident;
  if (IsForked() || resident.empty()) return;
  resident.value()->graph->Forget(*resident.value());  // With the GIL, which it releases by itself.
  const WithoutGil released;
  resident.Release();
}

// What its repr says of where it is.
std::string StateOf(const Tensor& self) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): another thread may assign to the array meanwhile.
  const Resident resident = self.Made();
  const internal::ArrayValue& value = *resident.value();
  if (IsForked()) return "of the parent process";
  const WithoutGil released;
  if (resident.released()) return "released";
  if (value.graph->HasExpired(resident)) return "expired, or lost in a restart";
  if (internal::FailureOf(resident)) return "failed";
  if ((value.Lock(), value.step != nullptr)) return "not computed yet";
  return resident.address().empty() ? "in this process" : "at " + resident.address();
}

}  // namespace

const Resident& Tensor::Made() const {
  if (resident.empty()) Raise(Call(Imported("_errors", "not_run_error")));
  return resident;
}

void Tensor::Become(Resident array) {
  std::swap(resident, array);
  if (array.empty()) return;
  if (IsForked()) return static_cast<void>(new auto(std::move(array)));  // Leaked, since it is the parent's.
  if (array.value().use_count() > 1 || !array.value()->BlocksWhenDropped()) return;
  const WithoutGil released;
  array = Resident();
}

nb::object ToPython(Resident array) {
  if (array.empty()) Raise(array.status());
  nb::object object = nb::inst_alloc(resident_type);
  const nb::handle client = static_cast<PyObject*>(array.value()->graph->embedding().client);
  new (nb::inst_ptr<Tensor>(object)) Tensor(client, std::move(array));
  nb::inst_mark_ready(object);
  return object;
}

nb::object ToPython(const Arrays& arrays) {
  nb::list all;
  for (const Resident& array : arrays) all.append(ToPython(array));
  return nb::tuple(all);
}

void CheckRead(const Resident& array, const absl::Status& status) {
  if (status.ok()) return;
  const auto failure = internal::FailureOf(array);
  if (!failure || failure->items.empty() || failure->status != status) Raise(status);
  const Dims& matrix = failure->matrix;
  const Reported step{Describe(failure->origin), failure->operation->name, failure->batch, matrix.back(),
                      matrix[matrix.size() - 2] < matrix.back()};
  std::vector<int32_t> info(linalg::ElementCount(failure->batch));
  for (const FailedItem& item : failure->items) info.at(item.item) = item.info;
  Call(Imported("_program.failures", "raise_for_array"), step, BytesOf(std::span<const int32_t>(info)));
}

void BindArrays(nb::module_& module) {
  nb::class_<Tensor> type(module, "Tensor");
  type.def(
          "__init__", [](Tensor* self, nb::handle client) { new (self) Tensor(client, Resident()); }, "client"_a)
      .def_prop_ro("shape", [](const Tensor& self) { return ShapeOf(self.Made().shape()); })
      .def_prop_ro(
          "dtype", [](const Tensor& self) { return NumPyDType(self.Made().dtype()); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"))
      .def_ro("device", &Tensor::client, nb::sig("def device(self) -> linalgd.Client"))
      .def_prop_ro("ndim", [](const Tensor& self) { return self.Made().rank(); })
      .def_prop_ro("size", [](const Tensor& self) { return self.Made().size(); })
      .def_prop_ro("nbytes", [](const Tensor& self) { return self.Made().view().bytes(); })
      .def_prop_ro(
          "address", [](const Tensor& self) { return self.Made().address(); },
          "Of the daemon that holds it. Empty if none does.")
      .def_prop_ro("_is_made", [](const Tensor& self) { return !self.resident.empty(); })
      .def_prop_ro("_released", [](const Tensor& self) { return !IsForked() && self.Made().released(); })
      .def_prop_ro("_state", StateOf)
      .def("release", Release, "Frees the whole tensor now, for all its views. A repeat does nothing.");
  BindOperators(type);
  module.def("set_resident_type", [](nb::handle subclass) { resident_type = subclass.inc_ref(); });
  module.def("set_nan_for_failed_items", NanForFailedItems::Set, "For this thread. Returns what it was.");
  BindArrayFunctions(module);
}

}  // namespace linalgd::python
