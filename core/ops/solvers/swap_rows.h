// swap_rows: a copy of `a` with rows exchanged one after another, as LAPACK's laswp.
#pragma once

#include <cstdint>

#include "core/ops/attributes.h"

namespace linalg {

// The swaps in the order they happen, all 0-based: for s from 0 to count - 1, row (first_row + s * row_step) changes
// places with row pivots[first_pivot + s * pivot_step] - 1.
struct SwapSequence {
  // For attributes that binding has accepted.
  static SwapSequence From(const Attributes& attributes, int64_t pivot_count);

  int64_t count = 0;
  int64_t first_row = 0;
  int64_t row_step = 1;
  int64_t first_pivot = 0;
  int64_t pivot_step = 1;
};

}  // namespace linalg
