// What steps take: earlier steps' results, resident tensors, and anything that can be made an array.
#pragma once

#include "client/python/binding/interpreter.h"

namespace linalgd::python {

// Python's Value.
struct StepResult {
  Value value;
  DType dtype;
  Shape shape;
  bool is_report = false;
};

// The base of Python's Resident.
struct Tensor {
  Tensor(nb::handle owner, Resident array) : client(nb::borrow(owner)), resident(std::move(array)) {}
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;
  ~Tensor() { Become(Resident()); }

  // Raises until the program that keeps it has run.
  const Resident& Made() const;
  void Become(Resident array);

  nb::object client;
  Resident resident;
};

// What an error calls an operand, such as "solve: a".
struct Label {
  std::string Text() const { return name.empty() ? std::string(method) : fmt::format("{}: {}", method, name); }

  std::string_view method;
  std::string_view name;
};

// A step's result, a tensor, or else a NumPy array. For a sparse matrix, those are its values.
struct Operand {
  // Absent.
  Operand() = default;
  Operand(nb::handle given, Label called);

  explicit operator bool() const { return object.is_valid(); }

  Label label;
  nb::object object;
  DType dtype = DType::kFloat64;
  const StepResult* result = nullptr;
  const Tensor* tensor = nullptr;
  internal::HostArray array;
  nb::object sparse;
  bool is_weak = false;  // One of Python's own numbers, which widens nothing.
};

// The NumPy array for what a caller gave, and its memory.
std::pair<nb::object, internal::HostArray> AsNumPy(nb::handle given, const Label& label);

// The type that they compute in. It is as in NumPy 2, except that integers count as float64.
DType Promoted(std::span<const Operand> operands, bool has_complex_scalar = false, bool takes_half = false);

void BindOperands(nb::module_& module);

}  // namespace linalgd::python
