// The files that are made from the operation table.
#pragma once

#include <span>
#include <string>

#include "core/ops/operation.h"

namespace linalg::generator {

// linalgd/methods.h, with the methods of Program and Client for these operations.
std::string MethodsHeader(std::span<const Operation* const> operations);

// docs/operations.md.
std::string ReferencePage(std::span<const Operation* const> operations);

// "lu_solve" becomes "LuSolve".
std::string MethodName(const Operation& operation);

}  // namespace linalg::generator
