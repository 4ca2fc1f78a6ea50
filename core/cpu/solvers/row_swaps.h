#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/cpu/matrix.h"
#include "core/cpu/team.h"
#include "core/ops/solvers/swap_rows.h"

namespace linalg::cpu {

// The swaps of a factorization's steps, and those that undo them.
inline SwapSequence ForwardSwaps(Interval steps) { return {steps.size(), steps.begin, 1, steps.begin, 1}; }
inline SwapSequence BackwardSwaps(Interval steps) { return {steps.size(), steps.end - 1, -1, steps.end - 1, -1}; }

// In place. `pivots` is a column of 1-based rows of `a`.
template <class T>
void ApplySwaps(Team& team, const SwapSequence& swaps, Matrix<const int32_t> pivots, Matrix<T> a) {
  if (swaps.count == 0) return;
  // A few columns stay in cache through all the swaps; rows are best moved in long runs.
  const int64_t width = a.RunsDownColumns() ? 4 : 512;
  team.Split(a.cols, width, 4 * kElementCost * swaps.count, [&](Interval cols, Team& /*member*/) {
    for (int64_t left = cols.begin; left < cols.end; left += width) {
      const Matrix<T> strip = a.Columns({left, std::min(left + width, cols.end)});
      for (int64_t s = 0; s < swaps.count; ++s) {
        const int64_t row = swaps.first_row + s * swaps.row_step;
        const int64_t other = pivots(swaps.first_pivot + s * swaps.pivot_step, 0) - 1;
        for (int64_t j = 0; j < strip.cols; ++j) std::swap(strip(row, j), strip(other, j));
      }
    }
  });
}

}  // namespace linalg::cpu
