// Compares results with those of Netlib's reference BLAS and LAPACK, run in complex128 on the same operands.
#pragma once

#include <optional>

#include "core/bench/problems/problem.h"

namespace linalg::bench {

// The largest difference in the first result over the reference's largest element, for the first and the last item.
// It has no limit, since a solution's grows with the condition of its matrix. Nothing where the reference is too slow,
// or there is none.
absl::StatusOr<std::optional<double>> DifferenceFromLapack(Machine& machine, const Problem& problem,
                                                           const Batches& results);

}  // namespace linalg::bench
