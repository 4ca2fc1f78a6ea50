// Between Python's objects and the C++ client's. All of these need the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <span>

#include "linalgd/client.h"

namespace linalgd::python {

namespace nb = nanobind;

using Shape = nb::typed<nb::tuple, int64_t, nb::ellipsis>;

// Raises the exception of linalgd._errors that fits.
[[noreturn]] void Raise(const absl::Status& status);

inline void Check(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}

template <class T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

Shape ShapeOf(std::span<const int64_t> dims);
Dims DimsOf(nb::handle sequence);

// Describes a NumPy array's memory, which lasts as long as the array.
internal::HostArray HostArrayOf(nb::handle array);

// Leaves out those that are None.
Attributes AttributesOf(const nb::dict& attributes);

template <class T>
nb::bytearray BytesOf(std::span<const T> elements) {
  return nb::bytearray(elements.data(), elements.size_bytes());
}

}  // namespace linalgd::python
