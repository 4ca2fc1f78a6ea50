// Every threshold that chooses between two ways to the same result. Also included by .cu files, so C++17.
#pragma once

#include <array>
#include <cstdint>

namespace linalg::cuda::tuning {

// A small matrix is padded to the first class that holds it, and its rows are dealt to `lanes` threads of one warp.
// Fewer lanes spend less on passing pivots around, until the rows no longer fit their registers.
struct SizeClass {
  int n;
  int lanes;
};
inline constexpr std::array<SizeClass, 6> kSizeClasses = {{{4, 2}, {8, 4}, {12, 4}, {16, 8}, {24, 8}, {32, 16}}};
inline constexpr std::array<SizeClass, 5> kComplex128SizeClasses = {{{4, 2}, {8, 4}, {12, 4}, {16, 8}, {32, 32}}};
inline constexpr int64_t kLargestSmallSolve = kSizeClasses.back().n;
// More right-hand sides than this go to further warps, each of which factors the matrix again.
inline constexpr int64_t kSmallSolveColumns = 32;

// Products with no size above this use a thread for each element.
inline constexpr int64_t kLargestPlainProduct = 8;

// The vendor is called once for each matrix of order n while there are at most n / this of them.
inline constexpr int64_t kLoopedFactorRatio = 32;
inline constexpr int64_t kLoopedSubstitutionRatio = 128;

// Each row follows the swaps by itself while they, or the rows of the whole batch, are no more than this. Otherwise one
// thread for each item makes them in turn.
inline constexpr int64_t kMostTracedSwaps = 1 << 10;
inline constexpr int64_t kMostTracedRows = 1 << 15;

inline constexpr int kLanes = 4;
// A few milliseconds of work.
inline constexpr double kTileFlops = 1e11;
inline constexpr int64_t kTileBytes = int64_t{4} << 30;
// One item with more work than this is cut up, so that a caller who gives up does not hold the device.
inline constexpr double kUninterruptedFlops = 5e12;

}  // namespace linalg::cuda::tuning
