// Inverts a SmallTile in the registers of its lanes, by Gauss-Jordan elimination with partial pivoting.
//
// As in SmallLu, rows never move and a pivot that is not in the safe range yields garbage. Each step uses up the first
// column and appends one of the inverse, so all steps are the same code, and the loop over them need not be unrolled.
// A positive definite matrix needs no search for pivots.
#pragma once

#include <cstdint>

#include "core/cuda/small/small_tile.cuh"

namespace linalg::cuda {

// What one lane has found in its rows.
template <class Real>
struct InverseSummary {
  bool ok;           // There is no reason to doubt the arithmetic.
  Real inverse_sum;  // Of the magnitudes.
};

// The first kSkipped columns must be padding.
template <class T, class Class, int kSkipped>
class GaussJordan {
 public:
  using Tile = SmallTile<T, Class>;

  // Replaces the matrix by the inverse of `scale` times it.
  __device__ InverseSummary<RealOf<T>> Invert(Tile& tile, int padding, RealOf<T> scale, bool positive) {
    Load(tile, padding, scale);
    int* const pivot_rows = reinterpret_cast<int*>(tile.spare_row());
    if (positive) {
#pragma unroll 1
      for (int k = padding; k < kN; ++k) StepOnDiagonal(k, tile.spare_row());
    } else {
#pragma unroll 1
      for (int k = padding; k < kN; ++k) {
        const int pivot_row = Step(k);
        if (Tile::Lane() == 0) pivot_rows[k] = pivot_row;
      }
    }
    __syncwarp();
    RealOf<T> sum = 0;
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      if (Tile::IsPadding(kSkipped + j, padding)) continue;
      const int column = positive ? kSkipped + j : pivot_rows[kSkipped + j];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (Tile::Row(r) < padding) continue;
        const T entry = rows_[r][j] * reciprocals_[r];
        sum += Magnitude(entry);
        tile(positions_[r], column) = entry;
      }
    }
    __syncwarp();
    return {ok_ && isfinite(sum), sum};
  }

 private:
  static constexpr int kN = Tile::kN;
  static constexpr int kRows = Tile::kRows;
  static constexpr int kLanes = Tile::kLanes;
  static constexpr int kColumns = kN - kSkipped;
  static constexpr uint32_t kRowMask = kWarpSize - 1;
  // Until a row has been the pivot, its position is its own number with all these bits set.
  static constexpr int kWaiting = -kWarpSize;

  __device__ void Load(Tile& tile, int padding, RealOf<T> scale) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      positions_[r] = Tile::Row(r) < padding ? Tile::Row(r) : Tile::Row(r) | kWaiting;
      reciprocals_[r] = T{};
      Pack<T> pack;
#pragma unroll
      for (int j = kSkipped; j < kN; ++j) {
        if (j == kSkipped || j % Tile::kWidth == 0) pack = tile.PackAt(Tile::Row(r), j / Tile::kWidth);
        rows_[r][j - kSkipped] = TimesReal(pack.at[j % Tile::kWidth], scale);
      }
    }
#pragma unroll 1
    for (int k = kSkipped; k < padding; ++k) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int j = 0; j < kColumns; ++j) rows_[r][j] = j + 1 < kColumns ? rows_[r][j + 1] : T{};
      }
    }
  }

  // Returns the pivot's row. That row is divided by its pivot only at the end.
  __device__ int Step(int k) {
    uint32_t keys[kRows];
    uint32_t own_key = 0;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      own_key = max(own_key, keys[r] = (SizeBits(rows_[r][0]) | 1U << 31 | kRowMask) & positions_[r]);
    }
    const uint32_t key = Largest<kLanes>(own_key);
    ok_ &= IsInSafeRange<T>(key & ~(1U << 31));
    const auto offer = [&](int j) {
      T value = rows_[0][j];
#pragma unroll
      for (int r = 1; r < kRows; ++r) value = keys[r] == own_key ? rows_[r][j] : value;
      return value;
    };
    const T reciprocal = Broadcast<kLanes>(SafeRangeReciprocal(offer(0)), key);

    T multipliers[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) multipliers[r] = keys[r] == key ? T{} : rows_[r][0] * reciprocal;
#pragma unroll
    for (int j = 1; j < kColumns; ++j) {
      const T above = Broadcast<kLanes>(offer(j), key);
#pragma unroll
      for (int r = 0; r < kRows; ++r) rows_[r][j - 1] = SubtractProduct(rows_[r][j], multipliers[r], above);
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) Append(r, k, keys[r] == key, multipliers[r], reciprocal);
    return key & kRowMask;
  }

  // By symmetry the pivot's row follows from the first column, which all lanes write at once: that is much cheaper
  // than passing on one lane's row.
  __device__ void StepOnDiagonal(int k, Pack<T>* pivot_row) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int ahead = Tile::Row(r) - k;
      const T entry = TimesReal(ConjugateIf(true, rows_[r][0]), ahead < 0 ? -RealPartOf(reciprocals_[r]) : 1);
      if (Tile::Row(r) >= kSkipped) reinterpret_cast<T*>(pivot_row)[ahead < 0 ? ahead + kColumns : ahead] = entry;
    }
    __syncwarp();
    Pack<T> above = pivot_row[0];
    ok_ &= IsInSafeRange<T>(SizeBits(above.at[0]));
    const RealOf<T> reciprocal = RoughReciprocal(RealPartOf(above.at[0]));

    T multipliers[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) multipliers[r] = Tile::Row(r) == k ? T{} : TimesReal(rows_[r][0], reciprocal);
#pragma unroll
    for (int j = 1; j < kColumns; ++j) {
      if (j % Tile::kWidth == 0) above = pivot_row[j / Tile::kWidth];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        rows_[r][j - 1] = SubtractProduct(rows_[r][j], multipliers[r], above.at[j % Tile::kWidth]);
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) Append(r, k, Tile::Row(r) == k, multipliers[r], MakeReal<T>(reciprocal));
    __syncwarp();
  }

  __device__ void Append(int r, int k, bool is_pivot, T multiplier, T reciprocal) {
    rows_[r][kColumns - 1] = is_pivot ? MakeScalar<T>(1) : -multiplier;
    positions_[r] = is_pivot ? k : positions_[r];
    reciprocals_[r] = is_pivot ? reciprocal : reciprocals_[r];
  }

  T rows_[kRows][kColumns];
  T reciprocals_[kRows];
  int positions_[kRows];
  bool ok_ = true;
};

// Every step costs all the columns, so a size class is divided more finely here.
template <class T, class Class, int kSkipped = 0>
__device__ InverseSummary<RealOf<T>> InvertTile(SmallTile<T, Class>& tile, int padding, RealOf<T> scale,
                                                bool positive) {
  constexpr int kFiner = kSkipped + 4;
  if constexpr (kFiner <= Class::kMaxPadding) {
    if (padding >= kFiner) return InvertTile<T, Class, kFiner>(tile, padding, scale, positive);
  }
  return GaussJordan<T, Class, kSkipped>().Invert(tile, padding, scale, positive);
}

}  // namespace linalg::cuda
