// The thresholds of eigh, svd and qr. Times are from an H200.
#pragma once

#include <algorithm>
#include <cstdint>

namespace linalg::cuda::tuning {

// Up to these orders an item fits the registers of one thread.
constexpr int LargestTinyEigh(int64_t element_bytes) { return element_bytes == 4 ? 12 : element_bytes == 8 ? 9 : 6; }
constexpr int LargestTinySvd(int64_t element_bytes) { return element_bytes == 4 ? 8 : element_bytes == 8 ? 7 : 5; }
constexpr int LargestTinyQr(int64_t element_bytes) { return element_bytes == 4 ? 12 : element_bytes == 8 ? 9 : 6; }

// Up to this order, such an SVD has a copy of the code for each length of sweep.
inline constexpr int kLargestUnrolledSvdSweeps = 4;

inline constexpr int kMostTeamThreads = 512;
// Small teams share a block, up to these limits.
inline constexpr int kMostPackedThreads = 192;
inline constexpr int64_t kMostPackedBytes = 40 << 10;

// A column is split over lanes where whole ones would leave shared memory room for too few threads.
constexpr int ReflectingLanes(int rows, int cols, int64_t element_bytes) {
  if (rows * element_bytes <= (cols < 32 ? 512 : 2048)) return 1;
  int lanes = 4;
  while (lanes < 32 && rows * element_bytes > 256 * lanes && 2 * lanes * cols <= kMostTeamThreads) lanes *= 2;
  return lanes;
}

// Of an SVD that does not fit shared memory.
inline constexpr int kGlobalSvdLanes = 4;

// An item's iteration gets more lanes where shared memory or the batch would otherwise leave too few warps.
constexpr int IteratingLanes(int64_t count, int64_t item_bytes) {
  int lanes = 2;
  while (lanes < 32 && (32 / lanes * item_bytes > 20 << 10 || count * lanes <= 16 << 10)) lanes *= 2;
  return lanes;
}

// Up to this, a thread rotates a row of u and one of v together.
inline constexpr int kMostPairedRowBytes = 128;

// Four sweeps for each value, where two are usual. An item that needs more applies them itself, slowly.
// A multiple of four fills whole sectors.
constexpr int RecordedRotations(int n) { return 4 * (n * (n + 6) / 2); }

inline constexpr int kLargestOwnSpectrum = 256;
// Above this order a launch takes milliseconds, however few its items.
inline constexpr int kLargestBriefSpectrum = 96;

// One thread iterates on an item, so a few large ones are better off with cuSOLVER's batched calls. Those serve orders
// up to `largest_batched` well; beyond, cuSOLVER takes about as long for four items as we do for many.
constexpr bool BeatsBatchedSolver(int64_t count, int64_t n, int64_t largest_batched) {
  return n <= (count == 1 ? 56 : 44) || count >= (n > largest_batched ? 4 : 2 * n);
}
// In double precision, cuSOLVER has no sound batched SVD.
constexpr bool BeatsLoopOfSvds(int64_t count, int64_t n) { return n <= 128 || count >= n / 48; }
// cuSOLVER takes items in turn, and gives each the whole device.
constexpr bool SuitsOwnQr(int64_t count, int64_t rows, int64_t cols, int64_t reflectors) {
  const double terms = 1.0 * rows * cols * reflectors;
  return cols <= 1024 && rows <= std::min<int64_t>(4096 * count, 1 << 17) && terms <= 0x1p27 && terms <= 0x1p20 * count;
}

}  // namespace linalg::cuda::tuning
