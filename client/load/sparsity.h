// The patterns of sparse workloads.
#pragma once

#include "absl/status/statusor.h"
#include "client/load/random.h"
#include "linalgd/sparse.h"

namespace linalgd::load {

// Sorted CSR, like a stencil's: the diagonal, and random pairs of diagonals on either side, which wrap around. If it is
// square, it is symmetric but for one diagonal when `row_entries` is even. That must be at most `columns`.
absl::StatusOr<SparsePattern> RandomPattern(int64_t rows, int64_t columns, int64_t row_entries, Random& random);

}  // namespace linalgd::load
