// Parts of a MatrixBatch, and room for new ones in a kernel's scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

inline MatrixBatch Shifted(MatrixBatch batch, int64_t elements) {
  if (batch.data != nullptr) batch.data = static_cast<std::byte*>(batch.data) + elements * SizeOf(batch.dtype);
  return batch;
}

inline MatrixBatch ItemsFrom(const MatrixBatch& batch, int64_t first) {
  return Shifted(batch, first * batch.item_stride);
}

// Rows first, first + step, ..., `count` of them.
inline MatrixBatch Rows(MatrixBatch batch, int64_t first, int64_t count, int64_t step = 1) {
  batch = Shifted(batch, first * batch.row_stride);
  batch.rows = count;
  batch.row_stride *= count > 1 ? step : 1;
  return batch;
}

inline MatrixBatch Columns(const MatrixBatch& batch, int64_t first, int64_t count) {
  return Rows(batch.Transposed(), first, count).Transposed();
}

// `count` vectors as the columns of one matrix.
inline MatrixBatch AsColumns(MatrixBatch vectors, int64_t count) {
  vectors.cols = count;
  vectors.col_stride = std::exchange(vectors.item_stride, 0);
  return vectors;
}

inline MatrixBatch ConjugatedIf(bool conjugate, MatrixBatch batch) {
  batch.conjugate = batch.conjugate != (conjugate && IsComplex(batch.dtype));
  return batch;
}

// Of one item.
inline bool IsDenseColumnMajor(const MatrixBatch& batch) {
  return batch.row_stride == 1 && batch.col_stride == batch.rows;
}

// How many of `count` items differ. What is derived from a broadcast operand is computed once and broadcast in turn.
inline int64_t DistinctItems(const MatrixBatch& batch, int64_t count) { return batch.item_stride == 0 ? 1 : count; }

// Deals out a kernel's scratch memory. Given none, it only adds up the sizes, so that the code which uses the memory
// also says how much it needs.
class Scratch {
 public:
  explicit Scratch(std::byte* memory) : memory_(memory) {}

  int64_t used_bytes() const { return used_bytes_; }

  template <class T>
  T* Take(int64_t count) {
    constexpr int64_t kAlignment = 256;
    std::byte* taken = memory_ == nullptr ? nullptr : memory_ + used_bytes_;
    used_bytes_ += (count * static_cast<int64_t>(sizeof(T)) + kAlignment - 1) / kAlignment * kAlignment;
    return reinterpret_cast<T*>(taken);
  }

  // Dense and column-major. A single item is broadcast.
  MatrixBatch TakeMatrices(DType dtype, int64_t count, int64_t rows, int64_t cols) {
    return {.data = Take<std::byte>(count * rows * cols * SizeOf(dtype)),
            .dtype = dtype,
            .rows = rows,
            .cols = cols,
            .item_stride = count == 1 ? 0 : rows * cols,
            .row_stride = 1,
            .col_stride = rows};
  }

 private:
  std::byte* memory_;
  int64_t used_bytes_ = 0;
};

}  // namespace linalg::cuda
