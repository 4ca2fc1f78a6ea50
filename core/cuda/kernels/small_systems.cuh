// The operands of solve and lu_solve for matrices of up to 32 rows, and the careful way to both.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cuda/kernels/small_classes.cuh"

namespace linalg::cuda {

// A conjugated a is used as stored, since conj(a) x = b is a conj(x) = conj(b).
template <class T>
struct SmallSystems {
  static constexpr int64_t kMaxGridHeight = 65535;

  SmallSystems(int64_t count, const MatrixBatch& a, const MatrixBatch& b, const MatrixBatch& x, const MatrixBatch& info)
      : count(count),
        columns_per_block(std::max(tuning::kSmallSolveColumns, DivideRoundingUp(b.cols, kMaxGridHeight))),
        a(a),
        b(b),
        x(x),
        info(info) {}

  dim3 Grid(int items_per_block) const {
    return dim3(DivideRoundingUp(count, items_per_block),
                std::max<int64_t>(1, DivideRoundingUp(b.cols, columns_per_block)));
  }

  __device__ T LoadB(int64_t t, int64_t i, int64_t j) const { return ConjugateIf(a.conjugate, b.Load(t, i, j)); }
  __device__ void StoreX(int64_t t, int64_t i, int64_t j, T value) const {
    x[t](i, j) = ConjugateIf(a.conjugate, value);
  }

  // The right-hand sides of this block.
  __device__ int64_t FirstColumn() const { return blockIdx.y * columns_per_block; }
  __device__ int64_t EndColumn() const { return min(FirstColumn() + columns_per_block, b.cols); }

  // This lane's rows of column j of b, or zeros if the block has no such column.
  template <class Share, int kRows>
  __device__ void LoadColumn(const Share& share, int64_t j, T (&column)[kRows]) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) column[r] = T{};
    if (j < EndColumn()) share.ForEachRow([&](int r, uint32_t i) { column[r] = LoadB(share.t, i, j); });
  }

  __device__ void StoreInfo(int64_t t, int32_t value) const {
    if (blockIdx.y == 0) info[t](0, 0) = value;
  }

  int64_t count;
  int64_t columns_per_block;
  SmallMatrices<T> a;
  Batch<T> b, x;
  Batch<int32_t> info;
};

// Where the row at `position` is once rows k and `pivot` have changed places.
__device__ inline int AfterSwap(int position, int k, int pivot) {
  return position == k ? pivot : position == pivot ? k : position;
}

// A whole warp solves item t from `item`'s factors. `pivot` is this lane's, 0-based.
template <class T>
__device__ void SubstituteItemCarefully(const SmallSystems<T>& systems, int64_t t, const CarefulItem<T>& item,
                                        int pivot, bool transposed) {
  const int i = item.i;
  const int n = item.n;
  const int32_t info = item.Info();
  if (i == 0) systems.StoreInfo(t, info);
  int position = i;
  for (int k = 0; k < n; ++k) position = AfterSwap(position, k, Broadcast(pivot, k));
  const Matrix<T> x = item.lu.From(0, n);
  for (int64_t j = systems.FirstColumn(); j < systems.EndColumn(); ++j) {
    __syncwarp();
    if (i < n) x(transposed ? i : position, 0) = systems.LoadB(t, i, j);
    if (info == 0) SubstituteCarefully(item.lu, n, transposed, x);
    if (i < n) systems.StoreX(t, i, j, info == 0 ? x(transposed ? position : i, 0) : NotANumber<T>());
  }
}

}  // namespace linalg::cuda
