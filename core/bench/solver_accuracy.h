// Judges the results of the dense operations beyond LU.
#pragma once

#include <cstdint>

#include "core/bench/problem.h"

namespace linalg::bench {

// The worst ratio in one item. What would take a whole large matrix to the host is left to the back end's gemm and LU,
// which are checked in their own right.
absl::StatusOr<double> SolverItemError(Machine& machine, const Problem& problem, const Batches& results, int64_t item,
                                       uint64_t seed);

}  // namespace linalg::bench
