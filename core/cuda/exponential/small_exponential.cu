// expm in one launch. Each thread keeps a tile of every matrix in registers, and the factors of a product pass through
// shared memory. A block takes as many items as fill it.
#include "core/algorithms/exponential.h"
#include "core/algorithms/view.h"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/exponential/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

namespace exponential = algorithms::exponential;

constexpr int kTileColumns = 4;
__host__ __device__ constexpr int TileRows(int64_t bytes) { return bytes == 16 ? 2 : 4; }
// With more, the tiles would not fit the registers.
__host__ __device__ constexpr int MostThreads(int64_t bytes) { return bytes == 4 ? 512 : 256; }

// Of one item. Matrices are padded with zeros to whole tiles, and odd numbers of packs spread them over the banks.
struct Geometry {
  Geometry(int n, int bytes)
      : n(n),
        across(DivideRoundingUp(std::max(n, 1), kTileColumns)),
        order(across * kTileColumns),
        down(order / TileRows(bytes)),
        row_packs(order * bytes / 16 | 1),
        item_packs((2 * order * row_packs + order * bytes / 16) | 1) {}

  __host__ __device__ int threads() const { return across * down; }
  int64_t bytes() const { return int64_t{16} * item_packs; }

  int n, across, order, down, row_packs, item_packs;
};

template <class T>
class TileSpace {
 public:
  using R = algorithms::RealOf<T>;
  static constexpr int kRows = TileRows(sizeof(T));
  static constexpr int kWidth = Pack<T>::kWidth;
  using Tile = T[kRows * kTileColumns];

  __device__ TileSpace(const Geometry& geometry, int slot, int thread)
      : g_(geometry),
        row_(thread / g_.across),
        column_(thread % g_.across),
        left_(reinterpret_cast<Pack<T>*>(SharedMemory()) + slot * g_.item_packs),
        right_(left_ + g_.order * g_.row_packs),
        units(reinterpret_cast<R*>(right_ + g_.order * g_.row_packs)) {}

  template <class F>
  __device__ __forceinline__ void ForEach(const F& f) const {
#pragma unroll
    for (int e = 0; e < kRows * kTileColumns; ++e) {
      f(e, Row(e / kTileColumns), PackOf(e % kTileColumns / kWidth) * kWidth + e % kWidth);
    }
  }
  template <class F>
  __device__ __forceinline__ void ForEachOnDiagonal(const F& f) const {
    ForEach([&](int e, int i, int j) {
      if (i == j) f(e, i);
    });
  }

  __device__ __forceinline__ void Multiply(const Tile& x, const Tile& y, Tile& product) const {
    ForEach([&](int e, int, int) { product[e] = T{}; });
    AddProduct(x, y, product);
  }

  __device__ __forceinline__ void AddProduct(const Tile& x, const Tile& y, Tile& sum) const {
    const bool squares = &x == &y;
    Sync();
    Publish(x, left_);
    if (!squares) Publish(y, right_);
    Sync();
    const Pack<T>* y_row = squares ? left_ : right_;
#pragma unroll 1
    for (int pack = 0; pack < g_.order / kWidth; ++pack) {
      Pack<T> xs[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) xs[r] = left_[Row(r) * g_.row_packs + pack];
#pragma unroll
      for (int k = 0; k < kWidth; ++k, y_row += g_.row_packs) {
#pragma unroll
        for (int p = 0; p < kTileColumns / kWidth; ++p) {
          const Pack<T> ys = y_row[PackOf(p)];
#pragma unroll
          for (int s = 0; s < kRows * kWidth; ++s) {
            T& entry = sum[s / kWidth * kTileColumns + p * kWidth + s % kWidth];
            entry = algorithms::PlusProduct(entry, xs[s / kWidth].at[k], ys.at[s % kWidth]);
          }
        }
      }
    }
  }

  __device__ R Sum(R x) const {
    return Reduce(x, [](R p, R q) { return p + q; });
  }
  __device__ R Largest(R x) const {
    return Reduce(x, [](R p, R q) { return algorithms::Max(p, q); });
  }
  __device__ static void Sync() { __syncthreads(); }
  __device__ static bool Continues(bool wanted) { return __syncthreads_or(wanted) != 0; }

 private:
  __device__ int Row(int r) const { return row_ + r * g_.down; }
  __device__ int PackOf(int p) const { return column_ + p * g_.across; }

  __device__ __forceinline__ void Publish(const Tile& tile, Pack<T>* matrix) const {
#pragma unroll
    for (int e = 0; e < kRows * kTileColumns; e += kWidth) {
      Pack<T> pack;
#pragma unroll
      for (int k = 0; k < kWidth; ++k) pack.at[k] = tile[e + k];
      matrix[Row(e / kTileColumns) * g_.row_packs + PackOf(e % kTileColumns / kWidth)] = pack;
    }
  }

  // Along each row of threads, and then down the rows.
  template <class Join>
  __device__ __forceinline__ R Reduce(R x, const Join& join) const {
    R* const of_row = reinterpret_cast<R*>(left_) + row_ * g_.across;
    R* const of_rows = reinterpret_cast<R*>(right_);
    Sync();
    of_row[column_] = x;
    Sync();
    if (column_ == 0) {
#pragma unroll 1
      for (int c = 1; c < g_.across; ++c) x = join(x, of_row[c]);
      of_rows[row_] = x;
    }
    Sync();
    x = of_rows[0];
#pragma unroll 1
    for (int r = 1; r < g_.down; ++r) x = join(x, of_rows[r]);
    return x;
  }

  const Geometry& g_;
  int row_, column_;
  Pack<T>* left_;
  Pack<T>* right_;

 public:
  R* units;
  Tile matrices[exponential::kMatrices];
};

template <class T>
__global__ __launch_bounds__(MostThreads(sizeof(T))) void SmallExponentialKernel(int64_t count, Geometry geometry,
                                                                                 MatrixBatch a, MatrixBatch e,
                                                                                 MatrixBatch info) {
  const int slot = threadIdx.x / geometry.threads();
  const int thread = threadIdx.x % geometry.threads();
  const int64_t item = static_cast<int64_t>(blockIdx.x) * (blockDim.x / geometry.threads()) + slot;
  const auto exists = [&](int i, int j) { return item < count && i < geometry.n && j < geometry.n; };
  TileSpace<T> space(geometry, slot, thread);
  const algorithms::Item<T> operand(a, item);
  space.ForEach([&](int at, int i, int j) { space.matrices[0][at] = exists(i, j) ? operand.Get(i, j) : T{}; });
  const auto status = static_cast<int32_t>(exponential::Exponentiate<T>(space, geometry.order));
  const algorithms::Item<T> result(e, item);
  space.ForEach([&](int at, int i, int j) {
    if (exists(i, j)) result.Set(i, j, space.matrices[0][at]);
  });
  if (item < count && thread == 0) At<int32_t>(info, item) = status;
}

}  // namespace

bool FitsSmallExponential(const MatrixBatch& a, int64_t shared_bytes) {
  if (a.rows > MostThreads(SizeOf(a.dtype))) return false;
  const Geometry geometry(a.rows, SizeOf(a.dtype));
  return geometry.threads() <= MostThreads(SizeOf(a.dtype)) && geometry.bytes() <= shared_bytes;
}

cudaError_t LaunchSmallExponential(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& e,
                                   const MatrixBatch& info) {
  const Geometry geometry(a.rows, SizeOf(a.dtype));
  const int items = std::max(1, tuning::kExponentialThreads / geometry.threads());
  return WithNumber(a.dtype, [&]<class T>() {
    return LaunchKernel(SmallExponentialKernel<T>, DivideRoundingUp(count, items), items * geometry.threads(),
                        items * geometry.bytes(), stream, count, geometry, a, e, info);
  });
}

}  // namespace linalg::cuda
