// Every threshold that chooses between two ways to the same result.
//
// The measurements quoted are from an H200, with batches of 1 GiB unless a count is given. Tables are by the bytes of
// an element, and by whether it is complex.
#pragma once

#include <cstdint>

namespace linalg::cuda::tuning {

// A small matrix goes to the first class that holds it, and its rows are dealt to `lanes` threads of one warp. Fewer
// lanes spend less on passing pivots around, until the rows no longer fit their registers or the unrolled code
// no longer fits the instruction cache. Each entry is the fastest of those tried for its sizes: a float32 solve at
// n = 16 takes 0.50 ms as {16, 8, 4, 64}, and at n = 28 it takes 0.9 ms with 16 lanes and 3.0 ms with 4.
struct SizeClass {
  int n;
  int lanes;
  int warps;      // Of a block.
  int registers;  // Of a thread.
};
template <int kBytes, bool kComplex>
inline constexpr SizeClass kSizeClasses[] = {{2, 1, 4, 40},   {4, 1, 4, 64},   {6, 1, 2, 96},  {8, 2, 2, 72},
                                             {10, 2, 2, 104}, {12, 4, 4, 80},  {16, 8, 4, 64}, {20, 4, 2, 168},
                                             {24, 8, 2, 128}, {32, 16, 2, 112}};
template <>
inline constexpr SizeClass kSizeClasses<8, false>[] = {{2, 1, 4, 40},   {4, 1, 4, 80},   {6, 2, 2, 96},
                                                       {8, 4, 4, 72},   {10, 2, 1, 168}, {12, 4, 2, 128},
                                                       {16, 8, 2, 112}, {24, 8, 2, 200}, {32, 16, 2, 168}};
template <>
inline constexpr SizeClass kSizeClasses<8, true>[] = {{2, 1, 4, 40},   {4, 1, 4, 80},   {6, 2, 4, 80},  {8, 4, 4, 72},
                                                      {12, 4, 2, 128}, {16, 8, 2, 128}, {32, 32, 4, 96}};
template <>
inline constexpr SizeClass kSizeClasses<16, true>[] = {{2, 1, 4, 48},   {4, 2, 4, 80},   {8, 8, 4, 72},
                                                       {12, 4, 2, 200}, {16, 8, 2, 168}, {32, 32, 2, 168}};
inline constexpr int64_t kLargestSmallLu = 32;
// More right-hand sides than this go to further warps, each of which reads or factors the matrix again.
inline constexpr int64_t kSmallSolveColumns = 32;
// The right-hand sides of one matrix are dealt to about this many items or more. That takes a launch for each matrix,
// which pays for one, and for a few with very many.
inline constexpr int64_t kAmpleSmallItems = 1 << 15;
constexpr bool DealsColumns(int64_t count, int64_t columns) {
  return count == 1 ? columns > 1 : count < 16 && columns >= 2 * kAmpleSmallItems;
}
// Groups of lanes share an item until they cover this much of a row of x, but each keeps this many columns. With two
// each, a solve at n = 32 with 4 columns takes 1.7 times as long.
inline constexpr int64_t kSmallSpreadBytes = 64;
inline constexpr int64_t kSmallSpreadColumns = 4;

// A larger matrix goes to the first of these that holds it: the columns of a panel, and the registers of a thread.
// In float64, widths of 16 and 32 take 1.5 and 1.7 ms at n = 64, and 4.4 and 3.2 ms at n = 256.
struct BlockedLu {
  int n;
  int width;
  int registers;
};
template <int kBytes, bool kComplex>
inline constexpr BlockedLu kBlockedLus[] = {{80, 16, 48}, {1024, 32, 64}};
template <>
inline constexpr BlockedLu kBlockedLus<8, false>[] = {{80, 16, 64}, {512, 32, 128}, {1024, 16, 64}};
template <>
inline constexpr BlockedLu kBlockedLus<8, true>[] = {{112, 16, 64}, {512, 32, 128}, {1024, 16, 64}};
template <>
inline constexpr BlockedLu kBlockedLus<16, true>[] = {{512, 16, 128}, {1024, 8, 64}};

// A few matrices that would fit a block each are still shared out over the device. In float64, one takes 1.1 ms against
// 1.2 at n = 512 and 2.2 against 9.2 at n = 1024, where 64 take 6.1 ms against 11.
constexpr bool SharesMatricesOut(int64_t count, int64_t n) {
  return n >= 448 && count <= n * n * n / (256 * 256 * 256);
}
// Their updates are put off for bands of this many columns, until what is left is about the size of the cache. Both are
// estimates, with which n = 8192 takes 0.8 to 0.9 times as long as in cuSOLVER.
inline constexpr int64_t kLuBandWidth = 256;
inline constexpr int64_t kLastLuBandBytes = 48 << 20;

// Our substitution gives a matrix one block, and the vendor's gives it the device. In float64, one matrix takes 0.15 ms
// against 0.13 at n = 512, and four take 1.4 ms either way at n = 2048.
inline constexpr int64_t kBlockedSubstitutionOrderPerMatrix = 512;
inline constexpr int64_t kLargestBlockedSubstitutionBytes = 32 << 10;  // Of a column, which stays in shared memory.
// For one matrix. At n = 1024, 128 columns take 0.38 ms against 0.63, and 1024 take 1.5 against 0.67.
constexpr int64_t MostBlockedColumns(int64_t n) { return n <= 1024 ? 128 : 2; }
// A few columns with larger matrices each get a chain of blocks instead. On an H100 at n = 512, triangular solves of 32
// complex128 matrices take 0.07 ms so, against 0.14. The two limits on the chains are estimates.
inline constexpr int64_t kLargestUnchainedOrder = 448;
inline constexpr int64_t kMostChains = 48;
inline constexpr int64_t kMostChainsPerMatrix = 4;
// A matrix's own block gets more warps until the batch has about this many.
inline constexpr int64_t kSubstitutionWarps = 8192;

// A launch factors this many columns of a Cholesky matrix: all, or a multiple of 32. On an H100 in float64, 128, 256
// and 512 take 1.06, 1.20 and 1.71 ms for four of order 2048.
constexpr int64_t CholeskyBandWidth(int64_t n) { return n <= 128 ? n : 128; }
// One band of a few large matrices gives cuBLAS too little to share out, so their bands come in groups. On an
// H100, two float32 matrices of order 4096 take 2.8 ms so, against 3.6; other cases gain or lose up to 5%.
constexpr int64_t CholeskyGroupWidth(int64_t count, int64_t n) {
  return n >= 2048 && count * n <= 32768 ? 512 : CholeskyBandWidth(n);
}

// The check of a larger matrix that may be singular is shared among blocks, unless the batch has more matrices than the
// device has processors. An estimate.
inline constexpr int64_t kLargestUnsharedCheck = 512;

// The report on a small matrix is one launch for up to this many right-hand sides, which it takes one after another. An
// estimate.
inline constexpr int64_t kSmallReportColumns = 8;

// Of single-precision items that are converted to double at a time.
inline constexpr int64_t kWidenedBytes = 256 << 20;

// A least-squares problem of up to this size stays in shared memory, where it leaves room for five warps on a
// processor.
inline constexpr int64_t kLargestSmallLeastSquaresBytes = 40 << 10;
// It gets lanes until each has two columns, and a warp's problems take this little shared memory.
constexpr int LeastSquaresLanes(int64_t columns, int64_t bytes) {
  int lanes = 1;
  while (lanes < 32 && (2 * lanes < columns - 1 || 32 / lanes * bytes > 12 << 10)) lanes *= 2;
  return lanes;
}
// Small problems that share a matrix with this many columns factor it once. An estimate.
inline constexpr int64_t kFewestJoinedLeastSquaresColumns = 8;
// The rows of a larger one's panel are cut into chunks, of at least this many, until the batch has this many blocks.
inline constexpr int64_t kShortestHouseholderChunk = 64;
inline constexpr int64_t kAmpleHouseholderBlocks = 512;
inline constexpr int64_t kMostHouseholderChunks = 128;  // Every block adds up the sums of them all.
// The reflections of this many columns reach the rest of the matrix together: all, or a multiple of 32.
constexpr int64_t HouseholderBandWidth(int64_t n) { return n <= 256 ? n : n <= 2048 ? 128 : 256; }
// For one problem, inner products with up to this many results are cut into at least this many pieces, none shorter
// than this, which are taken side by side. On an H100 at n = 2048, float64 takes 15 ms with 8, 16 or 32 pieces, and
// 40 ms with pieces in turn.
inline constexpr int64_t kMostPiecewiseProducts = 1 << 18;
inline constexpr int64_t kFewestProductPieces = 16;
inline constexpr int64_t kShortestProductPiece = 32;

// A product is staged in shared memory if no size is above this. cuBLAS takes 1.1 to 1.2 times as long at n = 24, and
// 0.6 to 0.9 times at n = 32.
inline constexpr int64_t kLargestSmallProduct = 24;
// With a vector, it is staged while the matrix is within 12 KB. In float32 that takes 1.04 times the floor against 1.55
// at n = 54, and 1.39 against 1.17 at n = 72.
constexpr int64_t LargestSmallVectorProduct(int64_t bytes) { return bytes == 16 ? 27 : bytes == 8 ? 39 : 54; }
// In complex128 at n = 12, blocks of 12 KB take 1.8 times the floor, and these 1.3.
inline constexpr int kSmallProductBlockBytes = 40000;
// A thread sums 2 x 2 elements of a result whose shorter side is at most this, and otherwise 4 x 4. At n = 16 the two
// take 1.6 and 1.3 times the floor in float32, and 1.4 and 1.5 in complex128.
constexpr int64_t LargestSideForSmallPatches(int64_t bytes) { return bytes == 16 ? 24 : bytes == 8 ? 10 : 6; }

// A larger matrix meets its vector in groups of rows. At n = 200, two rows and four take 1.26 and 1.06 times the floor
// in float32, and 1.02 and 1.05 in complex128.
inline constexpr int kRealVectorRows = 4;
inline constexpr int kComplexVectorRows = 2;
// A group's lanes double until it has this many and the batch this many threads, or a lane has only this many loads of
// a row left. In float64 at n = 200, 8 lanes and 16 take 0.300 and 0.268 ms.
inline constexpr int kFewestVectorLanes = 16;
inline constexpr int64_t kAmpleVectorThreads = 1 << 20;
constexpr int64_t ShortestVectorShare(int64_t bytes) { return bytes == 16 ? 6 : 4; }
// Threads too few to fill the device leave it to the vendor, unless each has only this many elements of a row.
inline constexpr int64_t kFewestVectorThreads = 1 << 15;
inline constexpr int64_t kLongestShareOfFewThreads = 128;
// Vectors that share a matrix become one product with a matrix. An estimate: each would otherwise read all of it.
inline constexpr int64_t kFewestJoinedVectors = 8;
// Up to this many products, with results of up to this many elements, are cut along their sums into about this many
// pieces, if none is then shorter than this. These are estimates: the pieces should fill the device a few times.
inline constexpr int64_t kMostSplitProducts = 32;
inline constexpr int64_t kLargestSplitProduct = 1024;
inline constexpr int64_t kSplitProductPieces = 512;
inline constexpr int64_t kShortestSplitPiece = 64;

// In TF32, results of this many elements get a call each. Two of order 8192 take 6.3 ms so, and 6.8 in one call.
inline constexpr int64_t kLoopedTf32Elements = 8192 * 8192;

// What a block of swap_rows moves: this much, or more where the swaps are many.
inline constexpr int64_t kSwapBlockBytes = 32 << 10;
inline constexpr int64_t kSwapBytesPerSwap = 256;

// The vendor substitutes once for each matrix of order n while there are at most n / this of them.
inline constexpr int64_t kLoopedSubstitutionRatio = 128;

// Each row follows the swaps by itself while they, or the rows of the whole batch, are no more than this. Otherwise one
// thread for each item makes them in turn.
inline constexpr int64_t kMostTracedSwaps = 1 << 10;
inline constexpr int64_t kMostTracedRows = 1 << 15;

// expm. A block of small items has up to this many threads, and larger ones go in pieces with so much in each matrix.
inline constexpr int kExponentialThreads = 128;
inline constexpr int64_t kExponentialPieceBytes = int64_t{128} << 20;

// eig. The threads of a warp that share an item.
inline constexpr int64_t kLargestWarpEigOrder = 32;
constexpr int EigLanes(int64_t n) { return n <= 5 ? 1 : n <= 6 ? 2 : n <= 10 ? 4 : n <= 13 ? 8 : n <= 19 ? 16 : 32; }
// Beyond shared memory, a block for each item beats cuSOLVER's loop up to this order, if there are enough items.
inline constexpr int64_t kLargestBlockEigOrder = 512;
constexpr int64_t FewestBlockEigItems(int64_t n) { return n / 32; }
// Launches should end within about 20 ms. Items beyond shared memory stop after this many steps over their order.
inline constexpr int64_t kEigLaunchSteps = 20000;
constexpr int64_t EigItemsPerProcessor(int64_t n) { return 2 + (int64_t{1} << 24) / (n * n * n + 16 * n * n + 64); }

// Precision::kRefined is used from this order n, for up to n / this many columns of b. They are estimates for a
// device that is slow in float64: on an H200 refinement never gains.
inline constexpr int64_t kSmallestRefinedSolve = 2048;
inline constexpr int64_t kRefinedColumnsRatio = 64;

// Bands. The narrow kernel stages this much of each diagonal at a time, by the diagonals on either side. Tridiagonal
// float64 systems take 2.4 and 2.0 times the floor at n = 256 with 128 and 256 bytes.
inline constexpr int kShortestBandChunkBytes = 64;
constexpr int LongestBandChunkBytes(int width) { return width <= 2 ? 256 : 128; }
// Long systems get shorter chunks if all then fit the device at once. At n = 1024 that takes 2.3 times the floor
// against 2.7.
inline constexpr int kOneWaveBandChunkBytes = 128;
inline constexpr int64_t kShortestOneWaveBandBytes = 4096;
inline constexpr int64_t kBandVisitsPerLaunch = 2048;  // About 10 ms.
// The rest are estimates. From this many right-hand sides, the narrow kernel reads b along its rows.
inline constexpr int64_t kFewestAdjacentBandColumns = 4;
// A matrix with more diagonals on a side, and more right-hand sides, is factored once.
inline constexpr int kWidestRepeatedBand = 2;
inline constexpr int64_t kMostRepeatedBandSides = 4;
// The general kernel gives a thread this many elements of a step.
constexpr int64_t BandElementsPerThread(bool device_is_full) { return device_is_full ? 8 : 2; }
inline constexpr int kMostBandThreads = 1024;  // Of a block, and with its registers also of a processor.
inline constexpr int kLongestUnsharedBandSearch = 6;
inline constexpr int64_t kBandTileColumns = 32;
inline constexpr int64_t kBandScratchBytes = 512 << 20;  // Beyond which a processor gets only one block.
// In a round, each thread takes one element. A block looks at the clock after so many, and stops after about 20 ms,
// unless it has so few in all that the host need not wait to see whether it has.
inline constexpr int kBandSliceRounds = 1024;
inline constexpr int64_t kBandSliceCycles = 1 << 25;
inline constexpr double kMostUnwatchedBandRounds = 4096;

// A warp of a sparse product goes through several items with one segment, as long as there are this many warps. In
// float64, 32 steps take up to 1.06 times as long as 16; in float32, 4 take up to 1.2 times as long as 16, and 16 up
// to 1.04 as 32.
inline constexpr int64_t kAmpleSegmentWarps = 1 << 14;
constexpr int64_t MostSegmentSteps(int64_t bytes) { return bytes == 4 ? 32 : 16; }
// From this many columns that lie side by side, lanes take columns instead of entries. An estimate.
inline constexpr int64_t kFewestRowColumns = 4;
// A product with more terms is cut up by columns, so that a caller who gives up does not hold the device.
inline constexpr int64_t kUninterruptedSparseTerms = int64_t{1} << 31;

// The block groups of a sparse solve or factorization can run for long, so they leave some room for other streams'
// small calls.
inline constexpr int64_t kBlockGroupPercent = 94;
inline constexpr int64_t kElementsPerBlockGroupThread = 16;
// Their warps work on about this many levels at once, which hides the loading of later ones. A substitution on a
// 110^3 grid takes 0.69, 0.45 and 0.65 ms with 2, 8 and 16.
inline constexpr int64_t kLevelsAhead = 8;
// A sum gets lanes until each has this many terms in a mean row; a long one gets a warp.
inline constexpr int64_t kSubstitutionTermsPerLane = 2;
inline constexpr int64_t kFactorTermsPerLane = 16;
inline constexpr int kLongestSumOfFewLanes = 256;
// Rows with a mean of this many entries in L are factored by a warp each. With 3, ILU(0) takes 1.9 ms so and 0.9 ms by
// entries; with 13, 1.9 and 3.7.
inline constexpr int64_t kFewestTermsOfFactoredRows = 10;
inline constexpr int64_t kRowLevelsAhead = 32;

// An iteration with this many segments stays in one block, even on an idle device. One of CG takes 17 us there, and 12
// us for a somewhat larger system in several blocks, which cannot keep the matrix in shared memory.
inline constexpr int64_t kMostSegmentsOfOneBlock = 40;
// On a busy device, a warp has this many. For 10,000 systems of order 54, 1, 4 and 8 take 1.32, 1.16 and 1.19 ms.
inline constexpr int64_t kSegmentsPerBusyWarp = 4;

inline constexpr int kStreams = 4;
// A few milliseconds of work.
inline constexpr double kTileFlops = 1e11;
inline constexpr int64_t kTileBytes = int64_t{4} << 30;
// One item with more work than this is cut up, so that a caller who gives up does not hold the device.
inline constexpr double kUninterruptedFlops = 5e12;

// About 40 ms. An iteration can last minutes, and other large launches, and the driver when it loads a kernel, may have
// to wait for the end of the one that is running.
inline constexpr uint32_t kIterationSliceKilocycles = 1 << 16;

}  // namespace linalg::cuda::tuning
