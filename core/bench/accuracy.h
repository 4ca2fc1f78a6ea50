// Judges results by the ratios of LAPACK's and BLAS's own test programs, summed in extended precision.
#pragma once

#include <cstdint>

#include "core/bench/problem.h"

namespace linalg::bench {

// The worst ratio over a sample of items that includes the first and the last; NaN if any gives NaN. Items up to
// n = 32 are checked whole, and larger ones on a sample of rows and columns. `info` is not read. For sparse
// items, see SparseItemError().
absl::StatusOr<double> WorstError(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed);

// A result is right if its error is below this.
double ErrorLimit(const Case& spec);

// Whether `info`, if the operation has one, is 0 for the sampled items and from 0 to n for all: among millions of tiny
// random matrices a few are exactly singular. It must be 0 for all sparse, positive definite and triangular ones.
absl::StatusOr<bool> InfoIsRight(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed);

}  // namespace linalg::bench
