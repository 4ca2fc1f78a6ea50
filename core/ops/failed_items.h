// Which items count as failed, for the client's reports and the server's metrics alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/ops/registry.h"

namespace linalg {

inline int64_t CountFailedItems(const Operation& operation, std::span<const int32_t> info) {
  // A singular matrix has a determinant.
  const bool singular_is_answered = &operation == &DetOperation() || &operation == &SlogdetOperation();
  return std::count_if(info.begin(), info.end(),
                       [&](int32_t code) { return singular_is_answered ? code < 0 : code != 0; });
}

}  // namespace linalg
