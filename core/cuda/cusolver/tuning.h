// Which of cuSOLVER's routines is called. Times are of version 12.0.4 on an H200.
#pragma once

#include <cstdint>

namespace linalg::cuda::tuning {

// Of one batched call, whose workspace has over 0.3 MB for each item, however small.
inline constexpr int64_t kMostSolverItems = 1024;
inline constexpr int64_t kMostSolverElements = int64_t{1} << 25;

// Above these orders a batched eigh takes as long as five to eight single ones, even for two items.
inline constexpr int64_t kLargestQuickBatchedEigh = 128;
inline constexpr int64_t kLargestQuickBatchedFloatEigh = 256;
inline constexpr int64_t kFewestBatchedLargeEighs = 7;

// Above this, the size of the workspace of an SVD from a^H a may not fit an int.
inline constexpr int64_t kLargestGramSvd = 8192;
// Up to this order, float64 singular values alone come sooner from bidiagonalization: at 128 in 3.4 ms against 4.4,
// but at 256 in 10.4 against 5.5.
inline constexpr int64_t kLargestBidiagonalValues = 144;

// However small its matrix, a call takes about as long as this many flops.
inline constexpr double kLeastSolverCallFlops = 1e10;

}  // namespace linalg::cuda::tuning
