// Teams for items of up to a constant order, with a thread for each column. All loops are unrolled, so a column can
// stay in registers. An item lies in the last rows and columns of a matrix of that order, whose first steps are
// skipped, so that a smaller item costs only its own work.
#pragma once

#include "core/algorithms/householder.h"
#include "core/cuda/decompositions/block_team.cuh"

namespace linalg::cuda {

template <int kOrder>
class UnrolledTeam : public algorithms::Alone<true> {
 public:
  __device__ UnrolledTeam(int64_t rows, int line) : first_(kOrder - static_cast<int>(rows)), column_(first_ + line) {}

  // The item's first row and column.
  __device__ int first() const { return first_; }

  template <class F>
  __device__ __forceinline__ void ForSteps(int begin, int end, const F& f) const {
    Alone::ForSteps(begin, kOrder, [&](int k) {
      if (k >= first_ && k < end) f(k);
    });
  }
  template <class F>
  __device__ __forceinline__ void ForStepsDown(int begin, int end, const F& f) const {
    Alone::ForStepsDown(begin, kOrder, [&](int k) {
      if (k >= first_ && k < end) f(k);
    });
  }
  template <class F>
  __device__ __forceinline__ void ForColumns(int begin, int end, const F& f) const {
    if (column_ >= begin && column_ < end) f(column_);
  }
  template <class F>
  __device__ __forceinline__ void ForEach(int begin, int end, const F& f) const {
    if (const int i = begin + column_ - first_; i < end) f(i);
  }
  // With no store between them, what f() loads can be what the loop before it loaded.
  template <class Matrix, class F>
  __device__ __forceinline__ static void SetRows(int begin, int end, const Matrix& a, int j, const F& f) {
    decltype(f(0)) values[kOrder];
    ForRows(begin, end, [&](int i) { values[i] = f(i); });
    ForRows(begin, end, [&](int i) { a(i, j) = values[i]; });
  }
  __device__ static void Sync() { __syncthreads(); }

  // Sets the columns before `end` to entry(row, col) of the item, below zeros.
  template <class Matrix, class Entry>
  __device__ __forceinline__ void Load(const Matrix& a, int end, const Entry& entry) const {
    ForColumns(0, end, [&](int j) {
      SetRows(0, kOrder, a, j,
              [&](int i) { return i < first_ ? decltype(entry(0, 0)){} : entry(i - first_, j - first_); });
    });
  }

  // Sets a dense result of up to kOrder rows to entry(i, j).
  template <class T, class Entry>
  __device__ __forceinline__ void Store(const MatrixBatch& batch, int64_t item, const Entry& entry) const {
    const algorithms::View<T> to{&At<T>(batch, item), static_cast<int>(batch.row_stride),
                                 static_cast<int>(batch.col_stride)};
    const auto rows = static_cast<unsigned>(batch.rows);
    ForColumns(0, first_ + static_cast<int>(batch.cols), [&](int j) {
      T* const column = &to(0, j - first_);
      ForRows(0, kOrder, [&](int i) {
        const T value = entry(i, j);
        if (static_cast<unsigned>(i - first_) < rows) column[(i - first_) * to.row_stride] = value;
      });
    });
  }

 private:
  int first_, column_;
};

template <class T>
struct OwnColumn {
  __device__ T& operator()(int i, int /*j*/) const { return entries[i]; }

  T* entries;
};

// A matrix in shared memory whose columns can be read 16 bytes at a time, each by its own thread.
template <class T, int kOrder, bool kTransposed = false>
struct Tile {
  // An odd number of 16 bytes puts neighbours in different banks.
  struct alignas(16) Column {
    T entries[kOrder + 16 / sizeof(T)];
  };

  __device__ T& operator()(int i, int j) const { return kTransposed ? columns[i].entries[j] : columns[j].entries[i]; }
  __device__ Tile<T, kOrder, !kTransposed> Transposed() const {
    return {reinterpret_cast<Tile<T, kOrder, !kTransposed>::Column*>(columns)};
  }

  Column* columns;
};

// Sets this thread's column of the product of the reflectors before `end`, which lie in the columns of `tails`, with
// their heads kBelow rows below the diagonal.
template <int kBelow, class T, int kOrder>
__device__ __forceinline__ void FormOwnColumn(const UnrolledTeam<kOrder>& team, Tile<T, kOrder> tails,
                                              const algorithms::Reflector<T>* reflectors, int end, OwnColumn<T> q) {
  team.ForColumns(0, kOrder, [&](int j) {
    team.ForRows(0, kOrder, [&](int i) { q(i, j) = algorithms::Make<T>(i == j ? 1 : 0); });
    team.ForStepsDown(0, end, [&](int k) {
      if (k + kBelow == kOrder) return;
      const auto x = [&](int i) { return tails(i, k); };
      algorithms::ReflectColumn(team, reflectors[k], x, k + kBelow, kOrder, q, j, q);
    });
  });
}

// Returns f<order>() for the least order that has room for `rows`, or otherwise().
template <class T, class F, class Otherwise>
cudaError_t WithUnrolledOrder(int64_t rows, F f, Otherwise otherwise) {
  if (rows <= 16) return f.template operator()<16>();
  // Longer complex columns take so many registers that they are slower.
  if constexpr (!algorithms::kIsComplex<T>) {
    if (rows <= 24) return f.template operator()<24>();
    if (rows <= 32) return f.template operator()<32>();
  }
  return otherwise();
}

// For teams that keep only `bytes` of shared memory for each item.
inline TeamLayout UnrolledLayout(DType dtype, int64_t cols, int64_t bytes) {
  return TeamLayout::For(dtype, /*rows=*/0, static_cast<int>(cols), /*lanes=*/1, bytes, INT32_MAX);
}

}  // namespace linalg::cuda
