// LU of matrices that fit the registers of a few lanes of one warp.
//
// The warp stages its matrices in shared memory with wide, coalesced loads, and each lane takes a few rows into
// registers. Rows never move: each tracks the position that LAPACK's swaps would have given it. A pivot row reaches the
// other lanes through its place in the shared tile, which thereby comes to hold U, while L stays in registers. Every
// loop is unrolled, so that register arrays see only constant indices, and no pivot gets special treatment: an item
// with a pivot that is not moderate yields garbage and is reported, for the careful code to redo.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "core/cuda/kernels/grid.cuh"
#include "core/cuda/kernels/scalar.cuh"

namespace linalg::cuda {

// The Newton steps of IEEE division, without its branch for arguments that are not moderate.
__device__ inline float ModerateReciprocal(float value) {
  float estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
  return fma(estimate, fma(-value, estimate, 1.0F), estimate);
}

__device__ inline double ModerateReciprocal(double value) {
  double estimate;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(value));
  const double error = fma(-value, estimate, 1.0);
  estimate = fma(estimate, fma(error, error, error), estimate);
  return fma(estimate, fma(-value, estimate, 1.0), estimate);
}

template <class R>
__device__ Complex<R> ModerateReciprocal(Complex<R> value) {
  const R scale = ModerateReciprocal(value.re * value.re + value.im * value.im);
  return {value.re * scale, -value.im * scale};
}

// a / b from the reciprocal of b. A real quotient is corrected, so that one that can be exact is.
template <class T>
__device__ T Quotient(T a, [[maybe_unused]] T b, T reciprocal) {
  const T quotient = a * reciprocal;
  if constexpr (kIsComplex<T>) {
    return quotient;
  } else {
    return isfinite(quotient) ? fma(fma(-quotient, b, a), reciprocal, quotient) : quotient;
  }
}

__host__ __device__ constexpr int PowerOfTwoFrom(int least) {
  return least <= 1 ? 1 : 2 * PowerOfTwoFrom((least + 1) / 2);
}

// One lane's share of a matrix padded to kN x kN with the identity. All lanes of the warp make every call together.
template <class T, int kN, int kLanes>
class SmallLu {
 public:
  static constexpr int kRows = kN / kLanes;  // Of each lane.
  static constexpr int kItemsPerWarp = kWarpSize / kLanes;
  static constexpr int kWidth = 16 / sizeof(T);  // Elements in the widest access.
  static constexpr int kPacks = kN / kWidth;
  static_assert(kRows * kLanes == kN && kPacks * kWidth == kN && kN <= kWarpSize);

  struct alignas(16) Pack {
    T at[kWidth];
  };

  // One item's shared memory. Odd numbers of packs put neighbouring rows, and neighbouring items, in different banks.
  struct Tile {
    static constexpr int kPitch = kPacks | 1;

    __device__ T& operator()(int i, int j) { return rows[i][j / kWidth].at[j % kWidth]; }
    __device__ T& Vector(int i) { return vector[i / kWidth].at[i % kWidth]; }

    Pack rows[kN][kPitch];
    Pack vector[kPitch];
  };

  // Fills the warp's tiles with items from `first` on, as stored, and with zeros where there is no item or element.
  __device__ static void Stage(const Batch<T>& a, int64_t first, int64_t count, Tile* tiles) {
    const int items = static_cast<int>(min(count - first, int64_t{kItemsPerWarp}));
    const bool rows_are_packs = a.col_stride == 1 && (a.cols | a.row_stride | a.item_stride) % kWidth == 0 &&
                                reinterpret_cast<uintptr_t>(a.data) % sizeof(Pack) == 0;
    if (rows_are_packs) {
      StageBy<Pack>(a[first].data, a.item_stride, a.row_stride, 1, /*lines_are_rows=*/true, a.rows, items, tiles);
    } else {
      const bool by_rows = a.row_stride != 1;
      StageBy<T>(a[first].data, a.item_stride, by_rows ? a.row_stride : a.col_stride, by_rows ? a.col_stride : 1,
                 by_rows, a.rows, items, tiles);
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  // The row of the matrix, and of a right-hand side or solution, that is this lane's r-th.
  __device__ static int Row(int r) { return r * kLanes + Lane(); }

  __device__ SmallLu(Tile& tile, int n) : tile_(tile), n_(n) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      position_[r] = Row(r);
      if (Row(r) >= n) tile(Row(r), Row(r)) = MakeScalar<T>(1);
#pragma unroll
      for (int p = 0; p < kPacks; ++p) rows_[r][p] = tile.rows[Row(r)][p];
    }
    __syncwarp();
  }

  // Returns whether every pivot was moderate. That also proves the matrix and its factors finite: NaN or Inf anywhere
  // spreads down its column, even through a zero multiplier, and then wins the search for that column's pivot.
  __device__ bool Factor() {
    bool moderate = true;
#pragma unroll
    for (int k = 0; k < kN; ++k) {
      const uint32_t key = BestKey(k);
      moderate &= IsModerate<T>(key);
      PublishPivotRow(k, ~key & kPositionMask);
      Eliminate(k);
    }
    return moderate;
  }

  // Replaces this lane's rows of a right-hand side with those of the solution.
  __device__ void Solve(T (&x)[kRows]) {
    SubstituteForwards(x);
    SubstituteBackwards(x);
  }

 private:
  static constexpr uint32_t kPositionMask = kWarpSize - 1;

  __device__ static int Lane() { return threadIdx.x % kLanes; }

  // The warp covers a box of units along a line (a row or a column), of lines and of items, and moves it by constant
  // steps, which keeps the arithmetic on addresses to one addition for each copy.
  template <class Unit>
  __device__ static void StageBy(const T* source, int64_t item_stride, int64_t line_stride, int64_t element_stride,
                                 bool lines_are_rows, int n, int items, Tile* tiles) {
    constexpr int kUnitWidth = sizeof(Unit) / sizeof(T);
    constexpr int kBoxUnits = PowerOfTwoFrom(kN / kUnitWidth);
    constexpr int kBoxLines = PowerOfTwoFrom(kN < kWarpSize / kBoxUnits ? kN : kWarpSize / kBoxUnits);
    constexpr int kBoxItems = kWarpSize / kBoxUnits / kBoxLines;
    const int along = threadIdx.x % kBoxUnits * kUnitWidth;
    const int first_line = threadIdx.x / kBoxUnits % kBoxLines;
    const int first_item = threadIdx.x / kBoxUnits / kBoxLines % kBoxItems;
    if (along >= kN) return;
    source += first_item * item_stride + first_line * line_stride + along * element_stride;
    T* const start = lines_are_rows ? &tiles[first_item](first_line, along) : &tiles[first_item](along, first_line);
    const int line_pitch = lines_are_rows ? Tile::kPitch * kWidth : 1;
#pragma unroll 4
    for (int item = 0; item < kItemsPerWarp; item += kBoxItems, source += kBoxItems * item_stride) {
      const int lines_left = along < n && first_item + item < items ? n - first_line : 0;
      const T* from = source;
#pragma unroll
      for (int line = 0; line < kN; line += kBoxLines, from += kBoxLines * line_stride) {
        T* to = start + item * (sizeof(Tile) / sizeof(T)) + line * line_pitch;
        if (line < lines_left) {
          __pipeline_memcpy_async(to, from, sizeof(Unit));
        } else if (first_line + line < kN) {
          *reinterpret_cast<Unit*>(to) = Unit{};
        }
      }
    }
  }

  __device__ T& At(int r, int j) { return rows_[r][j / kWidth].at[j % kWidth]; }

  // A key is an entry's size with its last bits given over to the row's position, so one maximum finds both, and ties
  // go to the first row. The pivot is within 2^-15 of the largest entry: as stable as LAPACK's, but not always the
  // same.
  __device__ uint32_t BestKey(int k) {
    uint32_t key = 0;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (position_[r] >= k) key = max(key, (SizeBits(At(r, k)) | kPositionMask) ^ position_[r]);
    }
#pragma unroll
    for (int distance = kLanes / 2; distance > 0; distance /= 2) {
      key = max(key, __shfl_xor_sync(kWholeWarp, key, distance));
    }
    return key;
  }

  __device__ void PublishPivotRow(int k, int pivot_position) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const bool is_pivot = position_[r] == pivot_position;
      position_[r] = is_pivot ? k : position_[r] == k ? pivot_position : position_[r];
#pragma unroll
      for (int p = k / kWidth; p < kPacks; ++p) {
        if (is_pivot) tile_.rows[k][p] = rows_[r][p];
      }
    }
    __syncwarp();
  }

  // Rows that have been pivots are updated too, which is cheaper than sparing them; nothing uses what they become.
  __device__ void Eliminate(int k) {
#pragma unroll
    for (int p = k / kWidth; p < kPacks; ++p) {
      const Pack pivot_row = tile_.rows[k][p];
      if (p == k / kWidth) {
        const T reciprocal = ModerateReciprocal(pivot_row.at[k % kWidth]);
#pragma unroll
        for (int r = 0; r < kRows; ++r) At(r, k) = At(r, k) * reciprocal;
      }
#pragma unroll
      for (int w = 0; w < kWidth; ++w) {
        const int j = p * kWidth + w;
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          if (j > k) At(r, j) = SubtractProduct(At(r, j), At(r, k), pivot_row.at[w]);
        }
      }
    }
  }

  // Leaves `x` in the order of U's rows.
  __device__ void SubstituteForwards(T (&x)[kRows]) {
#pragma unroll
    for (int k = 0; k < kN; ++k) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (position_[r] == k) tile_.Vector(k) = x[r];
      }
      __syncwarp();
      const T solved = tile_.Vector(k);
#pragma unroll
      for (int r = 0; r < kRows; ++r) x[r] = SubtractProduct(x[r], At(r, k), solved);
    }
    // An Inf has turned the padding into NaN, which must not come back.
#pragma unroll
    for (int r = 0; r < kRows; ++r) x[r] = Row(r) < n_ ? tile_.Vector(Row(r)) : T{};
    __syncwarp();
  }

  __device__ void SubstituteBackwards(T (&x)[kRows]) {
    Pack u[kRows];
#pragma unroll
    for (int last = kRows - 1; last >= 0; --last) {
      const T diagonal = tile_(Row(last), Row(last));
      const T reciprocal = ModerateReciprocal(diagonal);
#pragma unroll
      for (int owner = kLanes - 1; owner >= 0; --owner) {
        const int k = last * kLanes + owner;
        const T solved = Broadcast(Quotient(x[last], diagonal, reciprocal), owner);
#pragma unroll
        for (int r = 0; r <= last; ++r) {
          if (k % kWidth == kWidth - 1) u[r] = tile_.rows[Row(r)][k / kWidth];
          if (r < last || Lane() < owner) x[r] = SubtractProduct(x[r], u[r].at[k % kWidth], solved);
        }
      }
      x[last] = Quotient(x[last], diagonal, reciprocal);
    }
  }

  __device__ static T Broadcast(T value, int owner) {
    if constexpr (kIsComplex<T>) {
      return {__shfl_sync(kWholeWarp, value.re, owner, kLanes), __shfl_sync(kWholeWarp, value.im, owner, kLanes)};
    } else {
      return __shfl_sync(kWholeWarp, value, owner, kLanes);
    }
  }

  Tile& tile_;
  int n_;
  Pack rows_[kRows][kPacks];
  int position_[kRows];
};

}  // namespace linalg::cuda
