// The operands of solve and lu_solve for matrices of up to 32 rows, and the fallback way to both.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/small/small_classes.cuh"

namespace linalg::cuda {

// A conjugated a is used as stored, since conj(a) x = b is a conj(x) = conj(b).
template <class T>
struct SmallSystems {
  static constexpr int64_t kMaxGridHeight = 65535;

  explicit SmallSystems(const LinearSystems& given)
      : count(given.count), a(given.a), b(given.b), x(given.x), info(given.info) {}

  // Chooses `spread` and `columns_per_block`, and returns the grid. Where many right-hand sides lie side by side,
  // neighbouring groups of lanes take neighbouring columns of one item, so that together they fill a memory sector.
  template <class Class>
  dim3 Arrange() {
    constexpr int kMostGroups = std::min<int>(kWarpSize / Class::kLanes, tuning::kSmallSpreadBytes / sizeof(T));
    const int64_t groups = x.col_stride != 1 ? 1 : std::min<int64_t>(kMostGroups, b.cols / tuning::kSmallSpreadColumns);
    while (2 << spread <= groups) ++spread;
    columns_per_block = std::max(tuning::kSmallSolveColumns << spread, DivideRoundingUp(b.cols, kMaxGridHeight));
    return dim3(DivideRoundingUp(count, Class::kItemsPerBlock >> spread),
                std::max<int64_t>(1, DivideRoundingUp(b.cols, columns_per_block)));
  }

  __device__ T LoadB(int64_t t, int64_t i, int64_t j) const { return ConjugateIf(a.conjugate, b.Load(t, i, j)); }
  __device__ void StoreX(int64_t t, int64_t i, int64_t j, T value) const {
    x[t](i, j) = ConjugateIf(a.conjugate, value);
  }

  // The right-hand sides of this block.
  __device__ int64_t FirstColumn() const { return blockIdx.y * columns_per_block; }
  __device__ int64_t EndColumn() const { return min(FirstColumn() + columns_per_block, b.cols); }

  __device__ void StoreInfo(int64_t t, int32_t value) const {
    if (blockIdx.y == 0) info[t](0, 0) = value;
  }

  int64_t count;
  int64_t columns_per_block = 0;
  int spread = 0;
  SmallMatrices<T> a;
  Batch<T> b, x;
  Batch<int32_t> info;
};

// The right-hand sides of a block, of which each group of lanes that shares an item takes one in every round.
template <class T, class Class>
class SmallColumns {
 public:
  using Share = SmallShare<T, Class>;
  using Tile = typename Share::Tile;

  // Loads the first round.
  __device__ SmallColumns(const SmallSystems<T>& systems, const Share& share)
      : systems_(systems),
        share_(share),
        left_(systems.EndColumn() - systems.FirstColumn()),
        from_(Start(systems.b)),
        to_(Start(systems.x)) {
    Load();
  }

  // Stores `x`, and loads the next round if there is one.
  __device__ bool Advance() {
    share_.ForEachRow([&](int r, uint32_t) {
      finite &= IsFinite(x[r]);
      if (share_.part < left_) to_[r * Tile::kLanes * systems_.x.row_stride] = ConjugateIf(systems_.a.conjugate, x[r]);
    });
    left_ -= 1 << share_.spread;
    from_ += systems_.b.col_stride * (1 << share_.spread);
    to_ += systems_.x.col_stride * (1 << share_.spread);
    Load();
    return left_ > 0;
  }

  T x[Tile::kRows];  // This lane's rows, which are zeros if the round has no column for it.
  bool finite = true;

 private:
  __device__ T* Start(const Batch<T>& batch) const {
    return &batch[share_.t](Tile::Row(0) - share_.padding, systems_.FirstColumn() + share_.part);
  }

  __device__ void Load() {
    const bool conjugate = systems_.a.conjugate != systems_.b.conjugate;
#pragma unroll
    for (int r = 0; r < Tile::kRows; ++r) x[r] = T{};
    share_.ForEachRow([&](int r, uint32_t) {
      if (share_.part < left_) x[r] = ConjugateIf(conjugate, from_[r * Tile::kLanes * systems_.b.row_stride]);
    });
  }

  const SmallSystems<T>& systems_;
  const Share& share_;
  int left_;
  const T* from_;
  T* to_;
};

// Where the row at `position` is once rows k and `pivot` have changed places.
__device__ inline int AfterSwap(int position, int k, int pivot) {
  return position == k ? pivot : position == pivot ? k : position;
}

// The same for this lane's row and all n swaps. `pivot` is this lane's, 0-based.
__device__ inline int PositionAfterSwaps(int n, int pivot) {
  int position = WholeWarp::rank();
  for (int k = 0; k < n; ++k) position = AfterSwap(position, k, Broadcast(pivot, k));
  return position;
}

// A whole warp solves item t from `item`'s factors. `pivot` is this lane's, 0-based.
template <class T>
__device__ void FallbackSubstituteItem(const SmallSystems<T>& systems, int64_t t, const FallbackItem<T>& item,
                                       int pivot, bool transposed) {
  const int i = item.i;
  const int n = item.n;
  const int32_t info = item.Info();
  if (i == 0) systems.StoreInfo(t, item.Unscreened(info));
  const int position = PositionAfterSwaps(n, pivot);
  const Matrix<T> x = item.lu.From(0, n);
  for (int64_t j = systems.FirstColumn(); j < systems.EndColumn(); ++j) {
    __syncwarp();
    if (i < n) x(transposed ? i : position, 0) = systems.LoadB(t, i, j);
    if (info == 0) FallbackSubstitute(item.lu, n, LuPasses(transposed), x);
    if (i < n) systems.StoreX(t, i, j, info == 0 ? x(transposed ? position : i, 0) : NotANumber<T>());
  }
}

}  // namespace linalg::cuda
