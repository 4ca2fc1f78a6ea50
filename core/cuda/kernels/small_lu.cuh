// LU of a SmallTile in the registers of its lanes.
//
// Each lane takes a few rows. Rows never move: each tracks the position that it will have in the factors, and goes back
// to the tile there. A pivot row reaches the other lanes by shuffles, which cost less than a trip through shared
// memory. No pivot gets special treatment: an item with one that is not moderate yields garbage and is reported, for
// the careful code to redo.
#pragma once

#include <cstdint>

#include "core/cuda/kernels/small_tile.cuh"

namespace linalg::cuda {

enum class Pivoting {
  // Within 2^-15 of the largest entry, which is as stable. For factors that no caller sees.
  kNearlyLargest,
  kAsLapack,
};

template <class T, class Class, Pivoting kPivoting>
class SmallLu {
 public:
  using Tile = SmallTile<T, Class>;
  static constexpr int kRows = Tile::kRows;

  // Replaces the tile's matrix with its factors. Returns whether every pivot was moderate. That also proves the matrix
  // and its factors finite: NaN or Inf anywhere spreads down its column, even through a zero multiplier, and then wins
  // the search for that column's pivot.
  __device__ bool Factor(Tile& tile, int padding) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      positions[r] = kAsLapack || Tile::Row(r) < padding ? Tile::Row(r) : kN;
#pragma unroll
      for (int p = 0; p < Tile::kPacks; ++p) rows_[r][p] = tile.PackAt(Tile::Row(r), p);
    }
    bool moderate = true;
#pragma unroll
    for (int k = 0; k < kN; ++k) {
      if (!Tile::IsPadding(k, padding)) moderate &= Step(k);
    }
    __syncwarp();
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int p = 0; p < Tile::kPacks; ++p) tile.PackAt(positions[r], p) = rows_[r][p];
    }
    __syncwarp();
    return moderate;
  }

  // Where this lane's rows of the matrix are in the factors.
  int positions[kRows];
  // With Pivoting::kAsLapack, the positions that this lane's rows of the factors were swapped with.
  int pivots[kRows];

 private:
  static constexpr int kN = Tile::kN;
  static constexpr int kLanes = Tile::kLanes;
  static constexpr bool kAsLapack = kPivoting == Pivoting::kAsLapack;
  static constexpr uint32_t kRowMask = kWarpSize - 1;

  __device__ T& At(int r, int j) { return rows_[r][j / Tile::kWidth].at[j % Tile::kWidth]; }

  // An entry's size with its last bits given over to its row, so that one maximum finds both.
  __device__ uint32_t Key(int r, int k) {
    const uint32_t size = kAsLapack && kIsComplex<T> ? SizeBits(Magnitude(At(r, k))) : SizeBits(At(r, k));
    return positions[r] >= k ? (size & ~kRowMask) | Tile::Row(r) : 0;
  }

  // The row of the first largest entry, for when keys are too coarse to tell.
  __device__ uint32_t BreakTie(int k) {
    Bid<T> best{};
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Bid<T> bid = Bid<T>::Of(At(r, k), (kN - positions[r]) * kWarpSize + Tile::Row(r));
      if (positions[r] >= k && bid.Beats(best)) best = bid;
    }
    return best.template BestOfLanes<kLanes>().rank & kRowMask;
  }

  __device__ bool Step(int k) {
    uint32_t keys[kRows];
    uint32_t own_key = 0;
#pragma unroll
    for (int r = 0; r < kRows; ++r) own_key = max(own_key, keys[r] = Key(r, k));
    const uint32_t key = Largest<kLanes>(own_key);
    uint32_t pivot_row = key & kRowMask;
    if constexpr (kAsLapack) {
      bool tied = false;
#pragma unroll
      for (int r = 0; r < kRows; ++r) tied |= (keys[r] ^ key) - 1 < kRowMask;
      if (__builtin_expect(__any_sync(kWholeWarp, tied), false)) pivot_row = BreakTie(k);
    }

    // Every lane offers its own best row, which it can choose and invert while the search is still under way.
    const int offered = (kAsLapack ? pivot_row : own_key & kRowMask) / kLanes;
    const auto offer = [&](auto of_row) {
      auto value = of_row(0);
#pragma unroll
      for (int r = 1; r < kRows; ++r) value = offered == r ? of_row(r) : value;
      return value;
    };
    const T reciprocal = Broadcast<kLanes>(ModerateReciprocal(offer([&](int r) { return At(r, k); })), pivot_row);

    int pivot_position = 0;
    if constexpr (kAsLapack) {
      pivot_position = Broadcast<kLanes>(offer([&](int r) { return positions[r]; }), pivot_row);
      if (Tile::Lane() == k % kLanes) pivots[k / kLanes] = pivot_position;
    }
    T multipliers[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (kAsLapack && positions[r] == k) positions[r] = pivot_position;
      if (Tile::Row(r) == pivot_row) positions[r] = k;
      multipliers[r] = T{};
      if (positions[r] > k) multipliers[r] = At(r, k) = At(r, k) * reciprocal;
    }
#pragma unroll
    for (int j = 0; j < kN; ++j) {
      if (j <= k) continue;
      const T above = Broadcast<kLanes>(offer([&](int r) { return At(r, j); }), pivot_row);
#pragma unroll
      for (int r = 0; r < kRows; ++r) At(r, j) = SubtractProduct(At(r, j), multipliers[r], above);
    }
    return IsModerate<T>(key);
  }

  Pack<T> rows_[kRows][Tile::kPacks];
};

}  // namespace linalg::cuda
