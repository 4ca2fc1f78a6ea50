// LU of a SmallTile in the registers of its lanes.
//
// Each lane takes a few rows. Rows never move: each tracks the position that it will have in the factors, and goes back
// to the tile there. A pivot row reaches the other lanes by shuffles, which cost less than a trip through shared
// memory. No pivot gets special treatment: an item with one that is not in the safe range yields garbage and is
// reported, for the fallback code to redo.
#pragma once

#include <cstdint>

#include "core/cuda/small/small_tile.cuh"

namespace linalg::cuda {

enum class Pivoting {
  // Within 2^-15 of the largest entry, or part of a complex one, which is as stable. For factors that no caller sees.
  kNearlyLargest,
  kAsLapack,
};

template <class T, class Class, Pivoting kPivoting>
class SmallLu {
 public:
  using Tile = SmallTile<T, Class>;
  static constexpr int kRows = Tile::kRows;

  // `factors` may be `matrix`. If their diagonal is in the safe range, then they and the matrix are finite: NaN or Inf
  // anywhere spreads down its column, even through a zero multiplier, and then wins the search for that column's pivot.
  __device__ void Factor(Tile& matrix, int padding, Tile& factors) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      places_[r] = Tile::Row(r);
      positions[r] = Tile::Row(r) < padding ? Tile::Row(r) : Tile::Row(r) | kWaiting;
#pragma unroll
      for (int p = 0; p < Tile::kPacks; ++p) rows_[r][p] = matrix.PackAt(Tile::Row(r), p);
    }
#pragma unroll
    for (int k = 0; k < kN; ++k) {
      if (!Tile::IsPadding(k, padding)) Step(k);
    }
    __syncwarp();
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int p = 0; p < Tile::kPacks; ++p) factors.PackAt(positions[r], p) = rows_[r][p];
    }
    __syncwarp();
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
  // Until a row has been the pivot, its entry of `positions` is its own number with all these bits set.
  static constexpr int kWaiting = -kWarpSize;

  __device__ T& At(int r, int j) { return rows_[r][j / Tile::kWidth].at[j % Tile::kWidth]; }
  __device__ bool Waits(int r) const { return positions[r] < 0; }

  // From the top bit down: whether the row waits, its entry's size, and its number. One maximum then finds the pivot,
  // and one instruction makes the key, which matters since logic runs at half the rate of arithmetic.
  __device__ uint32_t Key(int r, int k) {
    const uint32_t size = kAsLapack && kIsComplex<T> ? SizeBits(Magnitude(At(r, k))) : SizeBits(At(r, k));
    return (size | 1U << 31 | kRowMask) & positions[r];
  }

  // The row of the first largest entry, for when keys are too coarse to tell.
  __device__ uint32_t BreakTie(int k) {
    Bid<T> best{};
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Bid<T> bid = Bid<T>::Of(At(r, k), (kN - places_[r]) * kWarpSize + Tile::Row(r));
      if (Waits(r) && bid.Beats(best)) best = bid;
    }
    return best.template BestOfLanes<kLanes>().rank;
  }

  __device__ void Step(int k) {
    uint32_t keys[kRows];
    uint32_t own_key = 0;
#pragma unroll
    for (int r = 0; r < kRows; ++r) own_key = max(own_key, keys[r] = Key(r, k));
    uint32_t key = Largest<kLanes>(own_key);  // Only its row matters from here on.
    if constexpr (kAsLapack) {
      bool tied = false;
#pragma unroll
      for (int r = 0; r < kRows; ++r) tied |= (keys[r] ^ key) - 1 < kRowMask;
      if (__builtin_expect(__any_sync(kWholeWarp, tied), false)) key = BreakTie(k);
    }
    bool is_pivot[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      is_pivot[r] = kAsLapack ? positions[r] == (static_cast<int>(key) | kWaiting) : keys[r] == key;
    }

    // Every lane offers its own best row, which it can choose and invert while the search is still under way.
    const auto offer = [&](auto of_row) {
      auto value = of_row(0);
#pragma unroll
      for (int r = 1; r < kRows; ++r) value = (kAsLapack ? is_pivot[r] : keys[r] == own_key) ? of_row(r) : value;
      return value;
    };
    const T reciprocal = Broadcast<kLanes>(SafeRangeReciprocal(offer([&](int r) { return At(r, k); })), key);

    int pivot_place = 0;
    if constexpr (kAsLapack) {
      pivot_place = Broadcast<kLanes>(offer([&](int r) { return places_[r]; }), key);
      if (Tile::Lane() == k % kLanes) pivots[k / kLanes] = pivot_place;
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (places_[r] == k) places_[r] = pivot_place;
      if (is_pivot[r]) positions[r] = k;
      if (Waits(r)) At(r, k) = At(r, k) * reciprocal;
    }
#pragma unroll
    for (int j = 0; j < kN; ++j) {
      if (j <= k) continue;
      const T above = Broadcast<kLanes>(offer([&](int r) { return At(r, j); }), key);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (Waits(r)) At(r, j) = SubtractProduct(At(r, j), At(r, k), above);
      }
    }
  }

  int places_[kRows];  // Where LAPACK's swaps would have put the rows that wait.
  Pack<T> rows_[kRows][Tile::kPacks];
};

}  // namespace linalg::cuda
