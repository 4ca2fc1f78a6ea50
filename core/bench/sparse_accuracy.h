// Judges sparse results by the equations that define them, in extended precision and without our analysis.
#pragma once

#include <cstdint>

#include "core/bench/problem.h"

namespace linalg::bench {

// The worst ratio in one item of the first result. Patterns of up to 256 rows are checked whole, and larger ones on
// that many rows and the longest; but an iteration's residual is always whole.
absl::StatusOr<double> SparseItemError(Machine& machine, const Problem& problem, const MatrixBatch& result,
                                       int64_t item, uint64_t seed);

// The most that any item of iterative_solve took.
absl::StatusOr<int> MostIterations(Machine& machine, const Problem& problem, const Batches& results);

}  // namespace linalg::bench
