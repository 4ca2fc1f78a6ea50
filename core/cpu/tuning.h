// Every threshold that chooses between paths or sizes a piece of work.
#pragma once

#include <cstdint>

namespace linalg::cpu {

// Costs are rough, and counted in the time of one flop of a large product.
inline constexpr double kElementCost = 16;   // Of reading or writing an element.
inline constexpr double kItemCost = 256;     // Of starting on an item.
inline constexpr double kPieceCost = 2e6;    // The least that is worth waking a thread for.
inline constexpr double kSharingCost = 1e7;  // The least that an item must cost for threads to share it well.

// For each thread, between two of the engine's looks at a deadline.
inline constexpr double kTileFlops = 5e8;
inline constexpr int64_t kTileBytes = int64_t{64} << 20;

// Element by element.
inline constexpr int64_t kBlockElements = 16384;
inline constexpr int64_t kTransposingBlockWidth = 32;

// Products.
inline constexpr int64_t kDirectProductTerms = 128;  // Up to this m n k, plain loops beat packing.
inline constexpr int64_t kProductTileStep = 48;      // A multiple of Eigen's register block on every target.
inline constexpr int64_t kProductTileSide = 12 * kProductTileStep;
inline constexpr int64_t kProductTileElements = 256 * kProductTileSide;  // Of an operand, in one pass over a tile.

// LU and substitution.
inline constexpr int64_t kUnblockedLuOrder = 32;
inline constexpr int64_t kLuPanelWidth = 8;
inline constexpr int64_t kUnblockedTriangleOrder = 16;

// Solving one system in each SIMD lane.
inline constexpr int64_t kLaneMaxOrder = 32;
inline constexpr int64_t kLaneMaxRightHandSides = 32;
inline constexpr int64_t kLaneMinItems = 2;

}  // namespace linalg::cpu
