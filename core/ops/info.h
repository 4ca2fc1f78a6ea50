// The values of `info`. Also included by .cu files, so this header stays free of libraries.
#pragma once

#include <cstdint>

#include "core/sparse/pattern.h"

namespace linalg {

inline constexpr int32_t kInfoNotFinite = -1;
inline constexpr int32_t kInfoNotConverged = -2;

// Of a dense solve or an inverse whose matrix is singular to working precision. See conditioning.h.
LINALG_HOST_DEVICE constexpr int32_t InfoNearlySingular(int64_t order) { return static_cast<int32_t>(order + 1); }

// Whether such an operation has computed its result, rather than filled it with NaN.
LINALG_HOST_DEVICE constexpr bool IsComputed(int32_t info, int64_t order) {
  return info == 0 || info == InfoNearlySingular(order);
}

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
