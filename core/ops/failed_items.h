// Which items count as failed, for the client's reports and the server's metrics alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/ops/operation.h"

namespace linalg {

inline int64_t CountFailedItems(const Operation& operation, std::span<const int32_t> info) {
  return std::count_if(info.begin(), info.end(),
                       [&](int32_t code) { return operation.failure.is_answer ? code < 0 : code != 0; });
}

}  // namespace linalg
