#include "client/python/binding/conversions.h"

#include <nanobind/stl/complex.h>

#include "absl/cleanup/cleanup.h"
#include "client/python/binding/interpreter.h"

namespace linalgd::python {
namespace {

using linalg::Error;

// Negative if its bytes are swapped.
int NumberOf(nb::handle dtype) {
  const auto name = nb::cast<std::string>(dtype.attr("name"));
  for (const DType known : linalg::kAllDTypes) {
    if (NameOf(known) == name) return static_cast<int>(known) * (nb::cast<bool>(dtype.attr("isnative")) ? 1 : -1);
  }
  Raise(Error(Reason::kUnsupportedDtype, "a daemon has no type {}", name));
}

// NumPy takes microseconds to name a type.
int CachedNumberOf(nb::handle dtype) {
  static const nb::handle kNumbers = nb::dict().release();
  if (PyObject* number = PyDict_GetItem(kNumbers.ptr(), dtype.ptr())) return nb::cast<int>(nb::handle(number));
  const int number = NumberOf(dtype);
  kNumbers[dtype] = number;
  return number;
}

linalg::AttributeValue AttributeOf(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (int64_t integer = 0; nb::isinstance<nb::int_>(value) && nb::try_cast(value, integer)) return integer;
  if (nb::hasattr(value, "isnative")) return static_cast<DType>(std::abs(CachedNumberOf(value)));
  if (std::complex<double> number; nb::try_cast(value, number)) return number;
  if (std::vector<int64_t> integers; nb::try_cast(value, integers)) return integers;
  Raise(Error(Reason::kInvalidParameter, "an attribute cannot be a {}", nb::inst_name(value).c_str()));
}

}  // namespace

void Raise(const absl::Status& status) {
  const nb::bytes text(status.message().data(), status.message().size());
  const nb::object from_status = nb::module_::import_("linalgd._errors").attr("from_status");
  const nb::tuple arguments = nb::make_tuple(absl::StatusCodeToString(status.code()), ReasonName(status), text);
  nb::object error;
  try {
    error = nb::steal(PyObject_CallObject(from_status.ptr(), arguments.ptr()));
  } catch (...) {
    SleepUntilExit();
  }
  if (error.is_valid()) PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

Shape ShapeOf(std::span<const int64_t> dims) {
  auto shape = nb::steal<Shape>(PyTuple_New(std::ssize(dims)));
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis)
    PyTuple_SetItem(shape.ptr(), axis, PyLong_FromLongLong(dims[axis]));
  return shape;
}

Dims DimsOf(nb::handle sequence) {
  Dims dims;
  for (const nb::handle size : sequence) dims.push_back(nb::cast<int64_t>(size));
  return dims;
}

internal::HostArray HostArrayOf(nb::handle array) {
  const int number = CachedNumberOf(array.attr("dtype"));
  // Without a format, since the buffer protocol has none for bfloat16.
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  const absl::Cleanup release = [&] { PyBuffer_Release(&buffer); };
  Dims strides(buffer.strides, buffer.strides + buffer.ndim);
  for (int64_t& stride : strides) stride /= buffer.itemsize;
  internal::HostArray described =
      internal::DescribeMemory(static_cast<DType>(std::abs(number)), buffer.buf,
                               Dims(buffer.shape, buffer.shape + buffer.ndim), strides, Layout::kRowMajor);
  described.byte_swapped = number < 0;
  return described;
}

Attributes AttributesOf(const nb::dict& attributes) {
  Attributes converted;
  for (const auto& [name, value] : attributes) {
    if (!value.is_none()) converted.Set(nb::cast<std::string_view>(name), AttributeOf(value));
  }
  return converted;
}

}  // namespace linalgd::python
