// The objects that Python records a program with.
#pragma once

#include "client/python/binding/interpreter.h"

namespace linalgd::python {

struct Tensor {
  explicit Tensor(Resident held = {}) : resident(new Resident(std::move(held))) {}

  Owned<Resident> resident;
};

struct Pattern {
  Owned<SparsePattern> pattern;
};

// Unlike a C++ caller's program, it raises each mistake at once and can go on after it.
struct Recording {
  Recording();

  std::vector<nb::object> held;  // The arrays and tensors that `program` points into.
  Owned<Program> program;        // Null once it has run.
};

void BindRecording(nb::module_& module);

}  // namespace linalgd::python
