// The thresholds of eigh, svd and qr. Times are from an H200.
#pragma once

#include <cstdint>

namespace linalg::cuda::tuning {

// Up to these orders an item fits the registers of one thread.
constexpr int LargestTinyEigh(bool complex) { return complex ? 5 : 8; }
constexpr int LargestTinySvd(bool complex) { return complex ? 4 : 6; }
constexpr int LargestTinyQr(bool complex) { return complex ? 4 : 7; }

inline constexpr int kMostTeamThreads = 512;
// Small teams share a block, up to these limits.
inline constexpr int kMostPackedThreads = 192;
inline constexpr int64_t kMostPackedBytes = 40 << 10;

// A column is split over lanes where whole ones would leave shared memory room for too few threads.
constexpr int SvdLanes(int n) { return n <= 48 ? 1 : 4; }
constexpr int QrLanes(int rows, int cols, int64_t element_bytes) {
  if (rows * element_bytes <= 384) return 1;
  int lanes = 4;
  while (lanes < 32 && rows * element_bytes > 256 * lanes && 2 * lanes * cols <= kMostTeamThreads) lanes *= 2;
  return lanes;
}

// Four sweeps for each value, where two are usual. An item that needs more applies them itself, slowly.
constexpr int RecordedRotations(int n) { return 2 * n * n + 4 * n; }

// One thread iterates on an item, so a few large ones are better off with cuSOLVER.
constexpr bool SuitsOwnEigh(int64_t count, int64_t n) { return n <= 48 || (n <= 256 && count >= n); }
constexpr bool SuitsOwnSvd(int64_t count, int64_t n, bool single) {
  return n <= 64 || (n <= 256 && count >= (single ? n : n / 48));
}
// cuSOLVER takes items in turn, and gives each the whole device.
constexpr bool SuitsOwnQr(int64_t count, int64_t rows, int64_t cols, int64_t reflectors) {
  const double terms = 1.0 * rows * cols * reflectors;
  return cols <= 1024 && terms <= 0x1p27 && terms <= 0x1p20 * count;
}

}  // namespace linalg::cuda::tuning
