// Every threshold that chooses between two ways to the same result. Also included by .cu files, so C++17.
#pragma once

#include <array>
#include <cstdint>

namespace linalg::cuda::tuning {

// A small matrix goes to the first class that holds it, and its rows are dealt to `lanes` threads of one warp. Fewer
// lanes spend less on passing pivots around, until the rows no longer fit their registers. By bytes of an element.
struct SizeClass {
  int n;
  int lanes;
};
template <int kBytes>
inline constexpr std::array<SizeClass, 6> kSizeClasses = {{{4, 2}, {8, 4}, {12, 4}, {16, 8}, {24, 8}, {32, 16}}};
template <>
inline constexpr std::array<SizeClass, 5> kSizeClasses<16> = {{{4, 2}, {8, 4}, {12, 4}, {16, 8}, {32, 32}}};
inline constexpr int64_t kLargestSmallLu = 32;
inline constexpr int kSmallSpareRegisters = 32;
// More right-hand sides than this go to further warps, each of which reads or factors the matrix again.
inline constexpr int64_t kSmallSolveColumns = 32;

// The columns of a panel, and the registers of a thread. By bytes of an element.
struct BlockedLu {
  int width;
  int registers;
};
template <int kBytes>
inline constexpr BlockedLu kBlockedLu = {128 / kBytes, 80};
inline constexpr int64_t kLargestBlockedLu = 768;

// Our substitution serves up to this order, and this many right-hand sides for one matrix.
inline constexpr int64_t kLargestBlockedSubstitution = 1024;
inline constexpr int64_t kMostBlockedColumns = 128;
// Its blocks get more warps until the batch has about this many.
inline constexpr int64_t kSubstitutionWarps = 8192;

// A product is staged in shared memory if no size is above this.
inline constexpr int64_t kLargestSmallProduct = 16;
inline constexpr int kSmallProductBlockBytes = 20 << 10;
// A thread sums 2 x 2 elements of a result whose shorter side is at most this, and otherwise 4 x 4.
inline constexpr int64_t kLargestSideForSmallPatches = 6;

// What a block of swap_rows moves: this much, or more where the swaps are many.
inline constexpr int64_t kSwapBlockBytes = 32 << 10;
inline constexpr int64_t kSwapBytesPerSwap = 256;

// The vendor is called once for each matrix of order n while there are at most n / this of them.
inline constexpr int64_t kLoopedFactorRatio = 32;
inline constexpr int64_t kLoopedRatherThanBlockedRatio = 300;
inline constexpr int64_t kLoopedSubstitutionRatio = 128;

// Each row follows the swaps by itself while they, or the rows of the whole batch, are no more than this. Otherwise one
// thread for each item makes them in turn.
inline constexpr int64_t kMostTracedSwaps = 1 << 10;
inline constexpr int64_t kMostTracedRows = 1 << 15;

// Precision::kRefined is used from this order n, for up to n / this many columns of b. These two are estimates.
inline constexpr int64_t kSmallestRefinedSolve = 2048;
inline constexpr int64_t kRefinedColumnsRatio = 64;

inline constexpr int kLanes = 4;
// A few milliseconds of work.
inline constexpr double kTileFlops = 1e11;
inline constexpr int64_t kTileBytes = int64_t{4} << 30;
// One item with more work than this is cut up, so that a caller who gives up does not hold the device.
inline constexpr double kUninterruptedFlops = 5e12;

}  // namespace linalg::cuda::tuning
