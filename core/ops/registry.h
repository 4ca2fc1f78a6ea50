// The operation table. families.h lists the files that hold its rows.
#pragma once

#include <span>
#include <string_view>

#include "core/ops/operation.h"

namespace linalg {

// Those that callers can name.
std::span<const Operation* const> AllOperations();

// Those of them that work on batches of matrices. Each is a method of the clients, and has a check in core/verify.
std::span<const Operation* const> MatrixOperations();

// Of all that callers can name; null if there is none.
const Operation* FindOperation(std::string_view name);

// For a name that is written in the source, which may be that of an internal operation. Aborts if there is none.
const Operation& OperationNamed(std::string_view name);

}  // namespace linalg
