// The Cholesky factorization of a SmallTile in the registers of its lanes, and of a rare difficult item by a whole
// warp. Both round alike, so they agree on whether a matrix is positive definite.
#pragma once

#include <cstdint>

#include "core/cuda/common/root.cuh"
#include "core/cuda/small/small_classes.cuh"

namespace linalg::cuda {

// From the lower triangle of `matrix`, leaves L in that of `factors`, which may be `matrix`, and L^H in the upper.
// Returns whether every pivot was easy; if so, the triangle was finite, since each entry's square reaches a pivot.
template <class T, class Class>
__device__ bool FactorPositive(SmallTile<T, Class>& matrix, int padding, SmallTile<T, Class>& factors) {
  using Tile = SmallTile<T, Class>;
  constexpr int kLanes = Tile::kLanes;
  Pack<T> rows[Tile::kRows][Tile::kPacks];
  const auto at = [&](int r, int j) -> T& { return rows[r][j / Tile::kWidth].at[j % Tile::kWidth]; };
#pragma unroll
  for (int r = 0; r < Tile::kRows; ++r) {
#pragma unroll
    for (int p = 0; p < Tile::kPacks; ++p) {
      if (p * Tile::kWidth < (r + 1) * kLanes) rows[r][p] = matrix.PackAt(Tile::Row(r), p);
    }
  }
  __syncwarp();

  bool easy = true;
#pragma unroll
  for (int k = 0; k < Tile::kN; ++k) {
    if (Tile::IsPadding(k, padding)) continue;
    const RealOf<T> pivot = Broadcast<kLanes>(RealPartOf(at(k / kLanes, k)), k);
    easy &= Root<RealOf<T>>::IsEasy(pivot);
    const auto root = Root<RealOf<T>>::OfEasy(pivot);
#pragma unroll
    for (int r = 0; r < Tile::kRows; ++r) {
      if (r < k / kLanes) continue;
      at(r, k) = root.Entry(at(r, k), r == k / kLanes && Tile::Row(r) == k);
      if (r > k / kLanes || Tile::Row(r) > k) factors(k, Tile::Row(r)) = ConjugateIf(true, at(r, k));
      if (r > k / kLanes || Tile::Row(r) >= k) factors(Tile::Row(r), k) = at(r, k);
    }
    __syncwarp();
    Pack<T> above;
#pragma unroll
    for (int j = 0; j < Tile::kN; ++j) {
      if (j <= k) continue;
      if (j == k + 1 || j % Tile::kWidth == 0) above = factors.PackAt(k, j / Tile::kWidth);
#pragma unroll
      for (int r = 0; r < Tile::kRows; ++r) {
        if (r >= j / kLanes) at(r, j) = SubtractProduct(at(r, j), at(r, k), above.at[j % Tile::kWidth]);
      }
    }
  }
  return easy;
}

// In the lower triangle of `item`. Returns the 1-based position of the first pivot that is not positive, or 0.
template <class T>
__device__ int32_t FallbackCholesky(const FallbackItem<T>& item) {
  const int i = item.i;
  for (int k = 0; k < item.n; ++k) {
    const RealOf<T> pivot = RealPartOf(item.lu(k, k));
    __syncwarp();
    if (!(pivot > 0)) return k + 1;
    const bool takes_part = i >= k && i < item.n;
    if (takes_part) item.lu(i, k) = Root<RealOf<T>>::Of(pivot).Entry(item.lu(i, k), i == k);
    __syncwarp();
    for (int j = k + 1; takes_part && j <= i; ++j) {
      item.lu(i, j) = SubtractProduct(item.lu(i, j), item.lu(i, k), ConjugateIf(true, item.lu(j, k)));
    }
    __syncwarp();
  }
  return 0;
}

}  // namespace linalg::cuda
