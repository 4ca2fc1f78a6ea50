// The cost model of generated kernels, in round figures for an H100. A cost is in instructions of one thread.
#pragma once

#include <array>
#include <cstdint>

namespace linalg::cuda::jit::tuning {

inline constexpr double kProcessors = 132;
inline constexpr double kInstructionsPerSecond = 1.5e13;
inline constexpr double kBytesPerSecond = 2.5e12;
inline constexpr double kBlasFlopsPerSecond = 2.5e13;
inline constexpr int64_t kBlasTile = 32;
inline constexpr int64_t kLargestSmallProduct = 24;
inline constexpr double kLeastGain = 1.2;
inline constexpr double kLaunchSeconds = 5e-6;

inline constexpr double kHeavyFunctionCost = 40;
inline constexpr double kDivisionCost = 12;
inline constexpr double kSharedLoadCost = 3;
inline constexpr double kShuffleCost = 5;

// Past this, lanes that all factor the same matrix are slower than a solver's own kernel with its trip through memory.
inline constexpr double kMostSharedSolverCost = 2800;

inline constexpr std::array kLanes = {1, 4, 8, 16, 32};
// Fewer warps on a processor cannot hide the latency of shared and global memory.
inline constexpr double kBusyWarps = 20;
inline constexpr int64_t kProcessorSharedBytes = 220 << 10;

// A thread with an item to itself spills what does not fit its 255 registers.
inline constexpr int64_t kThreadBytes = 900;
inline constexpr int64_t kMostThreadBytes = 1600;
inline constexpr int64_t kLargestStagedBytes = 656;

inline constexpr int64_t kMostTileBytes = 288;
inline constexpr int64_t kMostTotalBytes = 400;  // Of all the totals that a thread holds.
inline constexpr int64_t kLargestStoredBytes = 16 << 10;
inline constexpr int64_t kMostBlockBytes = 24 << 10;

// These bound the compiler's time.
inline constexpr double kMostInstructions = 9000;
inline constexpr int64_t kLargestSolverOrder = 8;
inline constexpr int64_t kLargestSolverBytes = 512;
inline constexpr int64_t kMostSides = 16;
// cuBLAS has the tensor cores for larger items.
inline constexpr int64_t kMostProductTerms = 1 << 16;

// A launch should take about so long, so that other callers get their turn.
inline constexpr double kLaunchSliceSeconds = 1e-3;

}  // namespace linalg::cuda::jit::tuning
