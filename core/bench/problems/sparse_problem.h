// What problem.h does differently for sparse operations.
#pragma once

#include <optional>
#include <vector>

#include "core/bench/problems/problem.h"

namespace linalg::bench {

// Where the signatures have them.
inline constexpr size_t kSparseValues = 0;
inline constexpr size_t kSparseTables = 1;
inline constexpr size_t kSparseB = 2;

bool IsSparseProduct(const Case& spec);
bool IsIncompleteFactorization(const Case& spec);

// Refuses flags that the benchmark has no sparse form of, and patterns that the operation must fail on.
absl::Status CheckSparseCase(const Case& spec);

std::vector<std::optional<View>> SparseOperandViews(const Case& spec, int64_t count);

// Of each item's vectors and of the values that the operation needs, and of their CSR pattern once.
int64_t SparseOperandBytes(const Problem& problem);

// Sets `stored` and `operands`. A few items are made on the host, and the batch repeats them.
absl::Status MakeSparseOperands(Machine& machine, Problem& problem, uint64_t seed);

// The same systems as a dense `solve`; nothing if they would be too large.
absl::StatusOr<std::optional<Problem>> AsDenseSolve(Machine& machine, const Problem& problem);

}  // namespace linalg::bench
