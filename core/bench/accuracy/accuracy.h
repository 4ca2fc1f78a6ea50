// Judges a sample of the results in a machine's memory by the checks of core/verify.
#pragma once

#include <optional>
#include <vector>

#include "core/bench/problems/problem.h"

namespace linalg::bench {

// They include the first and the last.
std::vector<int64_t> SampledItems(const Problem& problem, uint64_t seed);

// The worst error over those items; NaN if any gives NaN. Results of up to
// 32 rows and columns are checked whole, or 256 if they are sparse, and larger ones on a sample of rows and columns.
// `info` is not read.
double WorstError(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed);

// Whether `info`, if the operation has one, is 0 for the sampled items and from 0 to n + 1 for all: among millions of
// tiny random matrices a few are exactly singular. In single precision any may be singular to working precision, which
// is n + 1. It must be 0 for all sparse, positive definite and triangular ones, and in decompositions.
bool InfoIsRight(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed);

// The largest difference from Netlib's first result, over its largest element, for the first and the last item. It has
// no limit, since a solution's grows with the condition of its matrix. Nothing where the reference is too slow, or
// there is none.
std::optional<double> DifferenceFromLapack(Machine& machine, const Problem& problem, const Batches& results);

}  // namespace linalg::bench
