// Judges a sample of the results in a machine's memory by the checks of core/verify.
#pragma once

#include <cstdint>

#include "core/bench/problems/problem.h"

namespace linalg::bench {

// The worst error over a sample of items that includes the first and the last; NaN if any gives NaN. Results of up to
// 32 rows and columns are checked whole, or 256 if they are sparse, and larger ones on a sample of rows and columns.
// `info` is not read.
absl::StatusOr<double> WorstError(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed);

// Whether `info`, if the operation has one, is 0 for the sampled items and from 0 to n + 1 for all: among millions of
// tiny random matrices a few are exactly singular. In single precision any may be singular to working precision, which
// is n + 1. It must be 0 for all sparse, positive definite and triangular ones.
absl::StatusOr<bool> InfoIsRight(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed);

// The most that any item of iterative_solve took.
absl::StatusOr<int> MostIterations(Machine& machine, const Problem& problem, const Batches& results);

}  // namespace linalg::bench
