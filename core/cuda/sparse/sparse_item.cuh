// One item of a sparse batch: reading its entries, and what is wrong with it.
#pragma once

#include <cstdint>

#include "core/cuda/sparse_solve/block_group.cuh"
#include "core/ops/info.h"

namespace linalg::cuda {

template <class T>
struct Entries {
  __device__ static Entries Of(const SparseBatch& a, int64_t item) {
    return {static_cast<const T*>(a.values.data) + item * a.values.item_stride, a.values.row_stride, &a.pattern};
  }

  __device__ static Entries InOrder(const T* entries) { return {entries, 1, nullptr}; }

  __device__ T operator[](int32_t entry) const {
    const bool direct = pattern == nullptr || pattern->in_order || pattern->has_duplicates();  // Those come summed.
    return values[(direct ? entry : pattern->source_list[entry]) * stride];
  }

  const T* values;
  int64_t stride;
  const Pattern* pattern;
};

// What one thread has found.
class FaultFlags {
 public:
  __device__ void NoteSingular(int32_t row) { rows_from_singular_ = max(rows_from_singular_, INT32_MAX - row); }

  template <class T>
  __device__ void NoteValue(T value) {
    finite_ &= IsFinite(value);
  }

  __device__ Singularities OfBlockGroup(BlockGroup& block_group, int32_t symbolic_row) const {
    const Numbers<2> all =
        block_group.Reduce<Greatest>(Numbers<2>{static_cast<double>(rows_from_singular_), finite_ ? 0. : 1.});
    return {symbolic_row, all.at[0] == 0 ? kNoIndex : INT32_MAX - static_cast<int32_t>(all.at[0]), all.at[1] == 0};
  }

 private:
  int32_t rows_from_singular_ = 0;  // To INT32_MAX, so that the first row gives the most.
  bool finite_ = true;
};

// Of a result, whose items are dense.
template <class T>
__device__ void FillItem(const MatrixBatch& result, int64_t item, T value) {
  T* const elements = ItemOf<T>(result, item).data;
  ForOwn(result.rows * result.cols, [&](int64_t i) { elements[i] = value; });
}

}  // namespace linalg::cuda
