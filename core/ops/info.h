// The values of `info`. Also included by .cu files, so this header stays C++17 and free of libraries.
#pragma once

#include <cstdint>

#include "core/sparse/pattern.h"

namespace linalg {

inline constexpr int32_t kInfoNotFinite = -1;
inline constexpr int32_t kInfoNotConverged = -2;

// What a sparse kernel found in one item. Rows are the matrix's own, counted from 0.
struct Singularities {
  LINALG_HOST_DEVICE int32_t Info(const PatternInfo& pattern) const {
    const bool numeric_first = symbolic_row == kNoIndex || (numeric_row != kNoIndex && numeric_row < symbolic_row);
    const int32_t row = numeric_first ? numeric_row : symbolic_row;
    if (row != kNoIndex) return row / pattern.block_rows + 1;
    return finite ? 0 : kInfoNotFinite;
  }

  int32_t symbolic_row = kNoIndex;
  int32_t numeric_row = kNoIndex;
  bool finite = true;
};

}  // namespace linalg
