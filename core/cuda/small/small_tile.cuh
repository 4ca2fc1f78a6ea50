// A matrix of up to 32 rows in shared memory, which a few lanes of one warp work on: how it gets there and back, and
// substitution with its triangles.
//
// The matrix fills the last rows and columns of its size class. The padding before it is never initialized: work simply
// starts after it, which skips the steps that would cost most. Loops are unrolled, so that register arrays see only
// constant indices. All lanes of the warp make every call together.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/reciprocal.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/ops/solvers/conditioning.h"

namespace linalg::cuda {

// Square matrices in device memory, as lines (rows or columns) of units (packs or elements) to copy.
template <class T>
struct SmallMatrices : Batch<T> {
  explicit SmallMatrices(const MatrixBatch& batch)
      : Batch<T>(batch),
        in_packs(RowsArePacks(batch)),
        by_rows(in_packs || !RunsDownColumns(batch)),
        units_per_line(batch.cols / (in_packs ? Pack<T>::kWidth : 1)) {}

  bool in_packs;
  bool by_rows;
  Divisor units_per_line;
};

// `Class` gives kN, the largest order; kMaxPadding; and kLanes, the lanes that share a matrix.
template <class T, class Class>
class SmallTile {
 public:
  static constexpr int kN = Class::kN;
  static constexpr int kLanes = Class::kLanes;
  static constexpr int kRows = kN / kLanes;  // Of each lane.
  static constexpr int kItemsPerWarp = kWarpSize / kLanes;
  static constexpr int kWidth = Pack<T>::kWidth;
  static constexpr int kPacks = DivideRoundingUp(kN, kWidth);
  static_assert(kRows * kLanes == kN && kN <= kWarpSize);
  static_assert(kN % kWidth == 0 || kN % kWidth > Class::kMaxPadding, "rows of whole packs must land on packs");

  __device__ static int Lane() { return threadIdx.x % kLanes; }
  // The row of the tile, and of a right-hand side or solution, that is this lane's r-th.
  __device__ static int Row(int r) { return r * kLanes + Lane(); }
  __device__ static bool IsPadding(int k, int padding) { return k < Class::kMaxPadding && k < padding; }

  // Starts to fill the warp's `tiles` with `items` matrices from `first` on, as stored.
  __device__ static void StartLoading(const SmallMatrices<T>& from, int64_t first, int items, SmallTile* tiles) {
    ForEachUnit(from, first, items, tiles,
                [](auto* stored, auto* staged) { __pipeline_memcpy_async(staged, stored, sizeof(*stored)); });
    __pipeline_commit();
  }

  __device__ static void FinishLoading() {
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  __device__ static void Store(SmallTile* tiles, int64_t first, int items, const SmallMatrices<T>& to) {
    ForEachUnit(to, first, items, tiles, [](auto* stored, auto* staged) { *stored = *staged; });
  }

  __device__ T& operator()(int i, int j) { return reinterpret_cast<T*>(rows_[i])[j]; }
  __device__ Pack<T>& PackAt(int i, int p) { return rows_[i][p]; }
  // Room for one more row.
  __device__ Pack<T>* spare_row() { return vector_; }

  // Makes the upper triangle the conjugate transpose of the lower.
  __device__ void Mirror(int padding) {
#pragma unroll 2
    for (int i = padding + 1; i < kN; ++i) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (Row(r) < i) (*this)(Row(r), i) = ConjugateIf(true, (*this)(i, Row(r)));
      }
    }
  }

  // Of this lane's rows.
  __device__ bool HasSafeDiagonal(int padding) {
    bool in_safe_range = true;
#pragma unroll
    for (int r = 0; r < kRows; ++r)
      in_safe_range &= (Row(r) < padding) | IsInSafeRange<T>(SizeBits((*this)(Row(r), Row(r))));
    return in_safe_range;
  }

  // Likewise: the screen of core/ops/solvers/conditioning.h, for the factors of LU, or for a Cholesky factor in the
  // lower triangle.
  template <bool kCholesky, bool kTransposed = false>
  __device__ bool HasSuspectPivot(int padding) {
    constexpr RealOf<T> kLeast = conditioning::SuspectFraction<RealOf<T>>(kN);
    bool suspect = false;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      RealOf<T> sum = 0;
      Pack<T> left;
#pragma unroll
      for (int j = 0; j < (r + 1) * kLanes - 1; ++j) {
        if (j % kWidth == 0) left = rows_[Row(r)][j / kWidth];
        const T entry = left.at[j % kWidth];
        const RealOf<T> factor = kCholesky ? 1 : Padded<kTransposed>(Magnitude((*this)(j, Row(r))));
        if ((j < r * kLanes || j < Row(r)) && !IsPadding(j, padding)) {
          sum = fma(kCholesky ? SquaredModulus(entry) : Padded<!kTransposed>(Magnitude(entry)), factor, sum);
        }
      }
      const T pivot = (*this)(Row(r), Row(r));
      suspect |= (Row(r) >= padding) & ((kCholesky ? SquaredModulus(pivot) : Magnitude(pivot)) <= kLeast * sum);
    }
    return suspect;
  }

  // Sends this lane's r-th entry of a vector to row positions[r].
  __device__ void Scatter(T (&x)[kRows], const int (&positions)[kRows]) {
    Permute(
        x, [&](int r) { return positions[r]; }, Row);
  }

  // Undoes Scatter().
  __device__ void Gather(T (&x)[kRows], const int (&positions)[kRows]) {
    Permute(x, Row, [&](int r) { return positions[r]; });
  }

  // Solves in place with the lower triangle and then the upper. The diagonal, which must be in the safe range, belongs
  // to the lower one if kTransposed, and otherwise to the upper. Only a finite solution can be trusted.
  template <bool kTransposed>
  __device__ void Substitute(T (&x)[kRows], int padding) {
    SolveTriangle</*kLower=*/true, /*kDivides=*/kTransposed>(x, padding);
    SolveTriangle</*kLower=*/false, /*kDivides=*/!kTransposed>(x, padding);
  }

  // The same with one triangle, of which it reads the diagonal only if kDivides.
  template <bool kLower, bool kDivides>
  __device__ void SolveTriangle(T (&x)[kRows], int padding) {
    Pack<T> entries[kRows];
#pragma unroll
    for (int band_step = 0; band_step < kRows; ++band_step) {
      const int band = kLower ? band_step : kRows - 1 - band_step;
      const T diagonal = (*this)(Row(band), Row(band));
      const T reciprocal = SafeRangeReciprocal(diagonal);
      const auto unknown = [&] { return kDivides ? FiniteQuotient(x[band], diagonal, reciprocal) : x[band]; };
#pragma unroll
      for (int step = 0; step < kLanes; ++step) {
        const int owner = kLower ? step : kLanes - 1 - step;
        const int k = band * kLanes + owner;
        const T solved = Broadcast<kLanes>(unknown(), owner);
#pragma unroll
        for (int r = kLower ? band : 0; r < (kLower ? kRows : band + 1); ++r) {
          if (kLower ? k % kWidth == 0 : (k + 1) % kWidth == 0 || k + 1 == kN) entries[r] = rows_[Row(r)][k / kWidth];
          // Backwards, the padding comes last and spoils only itself.
          const bool follows = r != band || (kLower ? Lane() > owner : Lane() < owner);
          if (follows && !(kLower && IsPadding(k, padding))) {
            x[r] = SubtractProduct(x[r], entries[r].at[k % kWidth], solved);
          }
        }
      }
      x[band] = unknown();
    }
  }

 private:
  // Odd numbers of packs put neighbouring rows, and neighbouring items, in different banks.
  static constexpr int kPitch = kPacks | 1;

  template <bool kIsMultiplier>
  __device__ static RealOf<T> Padded(RealOf<T> magnitude) {
    return kIsMultiplier ? magnitude + conditioning::kMultiplierPadding<RealOf<T>> : magnitude;
  }

  __host__ __device__ static constexpr int LanesToCopy(int units) {
    return units <= 1 ? 1 : units >= kWarpSize ? kWarpSize : 2 * LanesToCopy((units + 1) / 2);
  }

  template <class F>
  __device__ static void ForEachUnit(const SmallMatrices<T>& matrices, int64_t first, int items, SmallTile* tiles,
                                     F copy) {
    if (matrices.in_packs) {
      ForEach<Pack<T>>(matrices, first, items, tiles, copy);
    } else {
      ForEach<T>(matrices, first, items, tiles, copy);
    }
  }

  // A lane finds a unit's place once, and copies that unit of every item.
  template <class Unit, class F>
  __device__ static void ForEach(const SmallMatrices<T>& matrices, int64_t first, int items, SmallTile* tiles, F copy) {
    constexpr int kUnitWidth = sizeof(Unit) / sizeof(T);
    constexpr int kCopiers = LanesToCopy(kN * kN / kUnitWidth);
    constexpr int kItemsAtOnce = kWarpSize / kCopiers;
    const int n = matrices.rows;
    const int first_item = threadIdx.x % kWarpSize / kCopiers;
    const Matrix<T> matrix = matrices[first + first_item];
#pragma unroll 1
    for (int unit = threadIdx.x % kCopiers; unit * kUnitWidth < n * n; unit += kCopiers) {
      const auto [line, along] = matrices.units_per_line.Split(unit);
      const uint32_t i = matrices.by_rows ? line : along;
      const uint32_t j = matrices.by_rows ? along * kUnitWidth : line;
      T* stored = &matrix(i, j);
      T* staged = &tiles[first_item](kN - n + i, kN - n + j);
#pragma unroll
      for (int item = 0; item < kItemsPerWarp; item += kItemsAtOnce, stored += kItemsAtOnce * matrices.item_stride) {
        if (first_item + item >= items) continue;
        copy(reinterpret_cast<Unit*>(stored), reinterpret_cast<Unit*>(staged + item * (sizeof(SmallTile) / sizeof(T))));
      }
    }
  }

  template <class To, class From>
  __device__ void Permute(T (&x)[kRows], To to, From from) {
    T* vector = reinterpret_cast<T*>(vector_);
    __syncwarp();
#pragma unroll
    for (int r = 0; r < kRows; ++r) vector[to(r)] = x[r];
    __syncwarp();
#pragma unroll
    for (int r = 0; r < kRows; ++r) x[r] = vector[from(r)];
  }

  Pack<T> rows_[kN][kPitch];
  Pack<T> vector_[kPitch];
};

}  // namespace linalg::cuda
