// A call of solve_banded, as both back ends see it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/tensor/host_device.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::algorithms {

struct BandSystems {
  // Of a KernelCall. Diagonals that lie wholly outside the matrix are dropped.
  static BandSystems Of(const auto& call) {
    MatrixBatch ab = call.operands[0];
    const int64_t given_upper = call.attributes->template At<int64_t>("upper");
    const int64_t widest = std::max<int64_t>(ab.cols - 1, 0);
    const int64_t lower = std::min(ab.rows - 1 - given_upper, widest);
    const int64_t upper = std::min(given_upper, widest);
    ab = Shifted(ab, (given_upper - upper) * ab.row_stride);
    ab.rows = lower + upper + 1;
    return {.count = call.count,
            .matrices = DistinctItems(ab, call.count),
            .n = ab.cols,
            .lower = static_cast<int>(lower),
            .upper = static_cast<int>(upper),
            .fill = static_cast<int>(std::min(lower + upper, widest)),
            .ab = ab,
            .b = call.operands[1],
            .x = call.results[0],
            .info = call.results[1]};
  }

  int64_t count;
  int64_t matrices;  // `count`, or 1 if they all share one.
  int64_t n;
  int lower, upper;
  int fill;  // The diagonals above the main one in U.
  MatrixBatch ab, b, x, info;
};

// The right-hand sides of each matrix, in groups of columns that go through a substitution together.
struct BandTiles {
  static BandTiles Of(const BandSystems& systems, int64_t most_columns) {
    MatrixBatch b = systems.b;
    MatrixBatch x = systems.x;
    int64_t items = systems.count / systems.matrices;
    if (items > 1 && b.cols == 1) {
      for (MatrixBatch* vectors : {&b, &x}) {
        vectors->cols = items;
        vectors->col_stride = vectors->item_stride;
      }
      items = 1;
    }
    const int64_t width = std::clamp<int64_t>(b.cols, 1, most_columns);
    const int64_t per_item = (b.cols + width - 1) / width;
    return {b, x, static_cast<int>(width), per_item, items * per_item};
  }

  MatrixBatch b, x;
  int width;
  int64_t per_item;
  int64_t per_matrix;
};

}  // namespace linalg::algorithms
