// Lazy arrays: the base of Python's Resident with its operators, and the functions of linalgd.array_api.
#pragma once

#include "client/python/binding/operands.h"
#include "linalgd/linear_algebra.h"

namespace linalgd::python {

// A new Resident of the array's client. Raises if the array was refused.
nb::object ToPython(Resident array);
nb::object ToPython(const Arrays& arrays);

// Raises for an error in reading the array, with the details of any failed items.
void CheckRead(const Resident& array, const absl::Status& status);

void BindArrays(nb::module_& module);
void BindArrayFunctions(nb::module_& module);

}  // namespace linalgd::python
