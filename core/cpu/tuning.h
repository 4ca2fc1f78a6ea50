// Every threshold that chooses between paths or sizes a task of work. The figures are from one core of an AMD EPYC
// with AVX2.
#pragma once

#include <cstdint>

namespace linalg::cpu {

// Costs are rough, and counted in the time of one flop of a large product.
inline constexpr double kElementCost = 16;   // Of reading or writing an element.
inline constexpr double kItemCost = 256;     // Of starting on an item.
inline constexpr double kTaskCost = 2e6;     // The least that is worth waking a thread for.
inline constexpr double kSharingCost = 1e7;  // The least that an item must cost for threads to share it well.

// For each thread, between two of the engine's looks at a deadline.
inline constexpr double kTileFlops = 5e8;
inline constexpr int64_t kTileBytes = int64_t{64} << 20;

// For each thread, of single-precision items that are converted to double at a time, and should stay in the cache.
inline constexpr int64_t kWidenedBytes = int64_t{2} << 20;

// Element by element.
inline constexpr int64_t kBlockElements = 16384;
inline constexpr int64_t kTransposingBlockWidth = 32;
inline constexpr int64_t kTransposingTileSide = 128;  // Of a plain copy, which goes in vectors.
inline constexpr int64_t kTransposingRows = 8;        // As many as the first-level cache has ways.

// Products. At order 2048, half the depth or half the side changes the time by about 5% at most.
inline constexpr int64_t kDirectProductTerms = 128;   // Up to this m n k, plain loops beat packing.
inline constexpr int64_t kNarrowProductColumns = 64;  // Up to so many in the result, a is not packed.
inline constexpr int64_t kTinyProductOrder = 7;       // Unless every side is this or less.
inline constexpr int64_t kProductTileStep = 48;       // A multiple of the register block on every target.
inline constexpr int64_t kProductTileSide = 22 * kProductTileStep;
inline constexpr int64_t kProductDepth = 256;         // Of one pass over a tile.
inline constexpr int64_t kCachedProductBlocks = 8;    // They fill 192 KiB with AVX2, and twice that with AVX-512.
inline constexpr int64_t kGemvTileElements = 147456;  // Of the matrix, in one pass over a tile that is a vector.

// LU and substitution.
inline constexpr int64_t kUnblockedLuOrder = 32;
inline constexpr int64_t kLuLeafWidth = 8;
inline constexpr int64_t kSinglePanelOrder = 128;  // At order 160, narrow panels are 4 to 13% faster than one.
inline constexpr int64_t kNarrowPanelOrder = 512;  // Half the width gains 4 to 6% here, and loses up to 4% at 2048.
inline constexpr int64_t kLuPanelWidth = 128;      // 192 gains nothing at order 2048.
inline constexpr int64_t kLuStripWidth = 8 * kProductTileStep;  // The most that one thread updates at a time.
inline constexpr int64_t kTallLuAspect = 4;  // Rows for each column, beyond which threads share rows and not strips.
inline constexpr int64_t kUnblockedTriangleOrder = 16;

// Cholesky, inverses and QR.
inline constexpr int64_t kUnblockedCholeskyOrder = 16;
inline constexpr int64_t kCholeskyStrips = 8;  // Of an update. With fewer, more work is wasted above the diagonal.
inline constexpr int64_t kInverseStripWidth = 2 * kProductTileStep;
inline constexpr int64_t kUnblockedQrColumns = 96;  // Up to so many reflectors are applied one by one.
inline constexpr int64_t kQrPanelWidth = kProductTileStep;
inline constexpr int64_t kReflectedGroup = 4;       // Columns that share one pass over a reflector.
inline constexpr int64_t kQrBlockedColumns = 4;     // Fewer are reflected one by one.
inline constexpr int64_t kPlainSumVectors = 64;     // A longer inner product is summed by halves.
inline constexpr int64_t kQrStripElements = 65536;  // The least of Q, or of a wide matrix, that is reflected at a time.

// Eigenvalues and singular values of one item at a time.
inline constexpr int64_t kReductionStripWidth = 64;  // Of the columns that have a partial sum of their own.
inline constexpr int64_t kDirectMergeOrder = 24;     // Up to this, plain loops beat packing in divide and conquer.

// eig.
inline constexpr int kEigRowsAtOnce = 256;  // Of a product with a vector, whose sums are on the stack.

// Bands.
inline constexpr int64_t kBandSliceElements = 1 << 14;  // Between two looks at whether to go on.
inline constexpr int64_t kBandTileBytes = 256;          // Of a row of the right-hand sides that are solved together.
inline constexpr int64_t kNarrowBandSlice = 128;        // Columns that are copied, and eliminated while in the cache.
inline constexpr int64_t kMostRepeatedBandSides = 3;    // The narrow path eliminates again for each.
inline constexpr int kWidestLoneNarrowBand = 2;         // Diagonals on a side, for items that are too few for lanes.
// Panels start to pay at about 24 diagonals on a side: at 16 they take 1.6 times as long as columns do at 15.
constexpr int BandPanelWidth(int lower, int fill) { return lower < 24 || fill < 32 ? 1 : lower < 128 ? 16 : 32; }

// One item in each SIMD lane, up to these sizes. At each, full lanes beat an item at a time by the factor beside it.
inline constexpr int64_t kInterleavedLuOrder = 64;  // 1.7 to 5 times; beyond it AVX-512's lanes outgrow a 1 MiB cache.
inline constexpr int64_t kInterleavedGemmOrder = 20;       // 1.0 to 1.6 times, and 0.9 to 1.1 at order 24.
inline constexpr int64_t kInterleavedGemvOrder = 20;       // 1.0 to 2.3 times, and 0.9 to 1.5 at order 24.
inline constexpr int64_t kInterleavedRightHandSides = 32;  // 1.6 to 2.2 times at order 64.
inline constexpr int64_t kInterleavedExpmOrder = 24;
inline constexpr double kInterleavingGain = 4;  // At a typical order, for sizing tasks of work.

// A decomposition in lanes takes about as long as one item by itself at this order, as two at twice the order, and so
// on. These figures are from AVX-512, at orders from 8 to 96.
struct LaneOrder {
  double real;
  double complex;
};
inline constexpr LaneOrder kEighLaneOrder{8, 5};
inline constexpr LaneOrder kEigvalshLaneOrder{10, 8};
inline constexpr LaneOrder kSvdLaneOrder{6, 4};
inline constexpr LaneOrder kSvdvalsLaneOrder{7, 6};
inline constexpr LaneOrder kQrLaneOrder{6, 4};
inline constexpr double kWideQrOrder = 12;        // However flat a matrix, it gains no more than one of this order.
inline constexpr double kQrLaneElements = 32768;  // Bounds a group's memory, and its time between polls.

// Spare lanes take as long as the others. At the largest order half must be in use, and at a smaller one fewer.
constexpr bool SuitsInterleaving(int64_t order, int64_t largest_order, int64_t items, int64_t lanes) {
  return order > 0 && order <= largest_order && items >= 2 && items >= lanes * order / (2 * largest_order);
}

}  // namespace linalg::cpu
