// Parts of a MatrixBatch, and room for new ones in a kernel's scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/tensor/aligned_scratch.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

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

// Item t, broadcast.
inline MatrixBatch Repeated(const MatrixBatch& batch, int64_t t) {
  MatrixBatch item = ItemsFrom(batch, t);
  item.item_stride = 0;
  return item;
}

// One matrix, cut into items of this many rows.
inline MatrixBatch RowsAsItems(MatrixBatch matrix, int64_t rows) {
  matrix.rows = rows;
  matrix.item_stride = rows * matrix.row_stride;
  return matrix;
}

// Rows [top, bottom) and columns [left, right).
inline MatrixBatch Block(const MatrixBatch& batch, int64_t top, int64_t bottom, int64_t left, int64_t right) {
  return Columns(Rows(batch, top, bottom - top), left, right - left);
}

// Of one item.
inline bool IsDenseColumnMajor(const MatrixBatch& batch) {
  return batch.row_stride == 1 && batch.col_stride == batch.rows;
}

// The operands and results of `count` solves. `a` may hold factors, of which LU's come with `pivots`.
struct LinearSystems {
  int64_t count;
  MatrixBatch a, b, x, info;
  MatrixBatch pivots = AbsentBatch();
};

using Scratch = AlignedScratch<256>;

inline MatrixBatch TakeRowMajor(Scratch& scratch, DType dtype, int64_t count, int64_t rows, int64_t cols) {
  return scratch.TakeMatrices(dtype, count, /*rows=*/cols, /*cols=*/rows).Transposed();
}

// cuBLAS is faster where every row starts at a multiple of 16 bytes.
inline MatrixBatch TakeAlignedRows(Scratch& scratch, DType dtype, int64_t count, int64_t rows, int64_t cols) {
  const int64_t step = 16 / SizeOf(dtype);
  return Columns(TakeRowMajor(scratch, dtype, count, rows, (cols + step - 1) / step * step), 0, cols);
}

}  // namespace linalg::cuda
