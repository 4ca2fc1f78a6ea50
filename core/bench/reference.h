// Compares results with those of Netlib's reference BLAS and LAPACK, run in complex128 on the same operands.
#pragma once

#include <optional>

#include "core/bench/problem.h"

namespace linalg::bench {

// The largest difference in the first result over the reference's largest element, for the first and the last item.
// It has no limit, since a solution's grows with the condition of its matrix. Nothing where the reference is too slow.
absl::StatusOr<std::optional<double>> DifferenceFromLapack(Machine& machine, const Problem& problem,
                                                           const Batches& results);

// 1 / (|a| |inverse of a|) in the 1-norm, for one item of small matrices.
absl::StatusOr<double> ReciprocalCondition(Machine& machine, const MatrixBatch& a, int64_t item);

}  // namespace linalg::bench
