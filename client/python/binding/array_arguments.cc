#include "client/python/binding/array_arguments.h"

#include <mutex>
#include <utility>
#include <vector>

#include "client/cpp/lazy/array_value.h"
#include "client/python/binding/connection.h"
#include "client/python/binding/patterns.h"

namespace linalgd::python {
namespace {

using linalg::Error;

bool IsSequence(nb::handle given) { return PyTuple_Check(given.ptr()) || PyList_Check(given.ptr()); }

// NumPy's scalars have types of their own, though some derive from Python's.
bool IsPlainNumber(nb::handle given) {
  PyObject* object = given.ptr();
  return PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object);
}

void CheckPython() {
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
}

// Objects that were let go of on any thread, and wait for one that has the GIL. The interpreter's own queue is short.
class Dropped {
 public:
  static void Add(PyObject* object) {
    Dropped& dropped = Instance();
    const std::lock_guard lock(dropped.mutex_);
    dropped.objects_.push_back(object);
    if (!dropped.is_scheduled_) dropped.is_scheduled_ = Py_AddPendingCall(Free, nullptr) == 0;
  }

 private:
  static Dropped& Instance() {
    static auto* const kInstance = new Dropped();  // Threads may outlive static objects.
    return *kInstance;
  }

  static int Free(void* /*unused*/) {
    Dropped& dropped = Instance();
    std::unique_lock lock(dropped.mutex_);
    const std::vector<PyObject*> objects = std::exchange(dropped.objects_, {});
    dropped.is_scheduled_ = false;
    lock.unlock();
    for (PyObject* object : objects) Py_DECREF(object);
    return 0;
  }

  std::mutex mutex_;
  std::vector<PyObject*> objects_;
  bool is_scheduled_ = false;
};

std::shared_ptr<const void> Held(nb::object object) { return {object.release().ptr(), Dropped::Add}; }

}  // namespace

const Tensor* TensorOf(nb::handle given) {
  static const nb::handle kType = nb::type<Tensor>();
  const bool is_one = PyType_IsSubtype(Py_TYPE(given.ptr()), reinterpret_cast<PyTypeObject*>(kType.ptr())) != 0;
  return is_one && nb::inst_ready(given) ? nb::inst_ptr<Tensor>(given) : nullptr;
}

ArrayArguments::ArrayArguments(std::span<const nb::handle> all) : all_(all) { RaiseIfForked(); }

bool ArrayArguments::IsOperand(nb::handle given) {
  return TensorOf(given) != nullptr || IsPlainNumber(given) || IsSequence(given) ||
         nb::hasattr(given, "__array_interface__");
}

Resident ArrayArguments::Convert(nb::handle given, To<Resident> /*type*/) {
  if (const Tensor* tensor = TensorOf(given)) return tensor->Made();
  for (const nb::handle one : all_) {
    for (const nb::handle part : IsSequence(one) ? nb::borrow(one) : nb::make_tuple(one)) {
      if (const Tensor* tensor = TensorOf(part); tensor != nullptr && !client_.is_valid()) client_ = tensor->client;
    }
  }
  const Client client = As<Client>(client_.is_valid() ? client_ : nb::none());
  auto [object, array] = AsNumPy(given, {"an array"});
  Resident made = AsArray(client, Input(array));
  // Only an array that streams is read again.
  if (!made.empty() && made.value()->host) made.value()->host->array.owner = Held(std::move(object));
  return made;
}

linalgd::Operand ArrayArguments::Convert(nb::handle given, To<linalgd::Operand> /*type*/) {
  if (IsPlainNumber(given)) return As<Number>(given);
  return As<Resident>(given);
}

Arrays ArrayArguments::Convert(nb::handle given, To<Arrays> /*type*/) {
  Arrays arrays;
  for (const nb::handle one : given) arrays.push_back(As<Resident>(one));
  return arrays;
}

std::vector<Index> ArrayArguments::Convert(nb::handle given, To<std::vector<Index>> /*type*/) {
  if (!PyTuple_Check(given.ptr())) return {IndexOf(given)};
  std::vector<Index> key;
  key.reserve(nb::len(given));
  for (const nb::handle one : nb::borrow<nb::tuple>(given)) key.push_back(IndexOf(one));
  return key;
}

Index ArrayArguments::IndexOf(nb::handle given) {
  PyObject* object = given.ptr();
  if (given.is_none()) return NewAxis();
  if (object == Py_Ellipsis) return Ellipsis();
  if (PySlice_Check(object)) {
    std::array<Py_ssize_t, 3> parts{};
    if (PySlice_Unpack(object, parts.data(), &parts[1], &parts[2]) != 0) throw nb::python_error();
    return Slice{parts[0], parts[1], parts[2]};
  }
  if (PyLong_CheckExact(object)) return As<int64_t>(given);
  if (TensorOf(given) != nullptr) return As<Resident>(given);
  const nb::object index = Call(Imported("_dtypes", "to_index"), given);
  return PyLong_Check(index.ptr()) ? Index(As<int64_t>(index)) : Index(As<Resident>(index));
}

Client ArrayArguments::Convert(nb::handle given, To<Client> /*type*/) {
  static nb::handle function;
  if (!function.is_valid()) function = Imported("_client", "client_of_device").release();
  client_ = Call(function, given);
  return *nb::cast<Connection&>(client_.attr("_connection")).client();
}

Number ArrayArguments::Convert(nb::handle given, To<Number> /*type*/) {
  PyObject* object = given.ptr();
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (PyComplex_Check(object)) return std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  if (!PyLong_Check(object)) {
    if (nb::hasattr(given, "item")) return Convert(Call(given.attr("item")), To<Number>());
    Raise(Error(Reason::kUnsupportedDtype, "a number is needed, but this is a {}", nb::inst_name(given).c_str()));
  }
  int overflow = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return small;
  // Past 64 bits it fits no integer type, and only its value as a double counts.
  const double rounded = PyLong_AsDouble(object);
  CheckPython();
  Number number = absl::int128(std::clamp(rounded, -0x1p100, 0x1p100)) + overflow;
  if (uint64_t large = 0; nb::try_cast(given, large)) number.integer = large;
  number.value = rounded;
  return number;
}

Dims ArrayArguments::Convert(nb::handle given, To<Dims> /*type*/) {
  const auto is_one = [&] {
    return PyLong_Check(given.ptr()) || !nb::hasattr(given, "__iter__") ||
           nb::getattr(given, "ndim", nb::none()).equal(nb::int_(0));
  };
  if (!IsSequence(given) && is_one()) return {Convert(given, To<int64_t>())};
  Dims dims;
  for (const nb::handle one : given) dims.push_back(Convert(one, To<int64_t>()));
  return dims;
}

// One that is too large becomes the largest, which is out of range for whatever it counts.
int64_t ArrayArguments::Convert(nb::handle given, To<int64_t> /*type*/) {
  const int64_t integer = PyNumber_AsSsize_t(given.ptr(), nullptr);
  if (integer == -1) CheckPython();
  return integer;
}

double ArrayArguments::Convert(nb::handle given, To<double> /*type*/) {
  const double number = PyFloat_AsDouble(given.ptr());
  CheckPython();
  return number;
}

bool ArrayArguments::Convert(nb::handle given, To<bool> /*type*/) { return static_cast<bool>(nb::bool_(given)); }

DType ArrayArguments::Convert(nb::handle given, To<DType> /*type*/) {
  static const nb::handle kNative = Name("isnative");
  const std::optional<DType> known = nb::hasattr(given, kNative) ? DTypeOf(given) : std::nullopt;
  return known ? *known : Convert(Call(Imported("_dtypes", "requested"), given, "dtype"), To<DType>());
}

std::string_view ArrayArguments::Convert(nb::handle given, To<std::string_view> /*type*/) {
  if (std::string_view text; nb::try_cast(given, text)) return text;
  Raise(Error(Reason::kUnsupportedDtype, "a string is needed, but this is a {}", nb::inst_name(given).c_str()));
}

SparsePattern ArrayArguments::Convert(nb::handle given, To<SparsePattern> /*type*/) {
  return *nb::cast<const Pattern&>(given).pattern;
}

}  // namespace linalgd::python
