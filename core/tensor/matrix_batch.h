// What a kernel sees of an operand. Also included by .cu files, so this header stays free of libraries.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/dtype.h"

namespace linalg {

// Element (i, j) of item t is data[t * item_stride + i * row_stride + j * col_stride]. A vector is rows x 1 and a
// scalar 1 x 1. `data` is aligned to one element and no more. Strides may be zero or negative, and that of an axis of
// size 1 is arbitrary. With no elements, `data` may be null and every stride is zero, so that addressing it is defined.
struct MatrixBatch {
  template <class T>
  T* item(int64_t t) const {
    return static_cast<T*>(data) + t * item_stride;
  }

  MatrixBatch Transposed() const {
    return {data, dtype, cols, rows, item_stride, col_stride, row_stride, conjugate, present};
  }

  void* data = nullptr;
  DType dtype = DType::kFloat64;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t item_stride = 0;
  int64_t row_stride = 0;
  int64_t col_stride = 0;
  // The operand is the complex conjugate of what is stored. Never set for real dtypes or for results.
  bool conjugate = false;
  // False for an optional operand that was left out.
  bool present = true;
};

inline MatrixBatch AbsentBatch() {
  MatrixBatch batch;
  batch.present = false;
  return batch;
}

inline MatrixBatch Shifted(MatrixBatch batch, int64_t elements) {
  if (batch.data != nullptr) batch.data = static_cast<std::byte*>(batch.data) + elements * SizeOf(batch.dtype);
  return batch;
}

inline MatrixBatch ItemsFrom(const MatrixBatch& batch, int64_t first) {
  return Shifted(batch, first * batch.item_stride);
}

inline MatrixBatch ConjugatedIf(bool conjugate, MatrixBatch batch) {
  batch.conjugate = batch.conjugate != (conjugate && IsComplex(batch.dtype));
  return batch;
}

inline MatrixBatch AsStored(const MatrixBatch& batch) { return ConjugatedIf(batch.conjugate, batch); }

inline MatrixBatch Adjoint(const MatrixBatch& batch) { return ConjugatedIf(true, batch.Transposed()); }

// How many of `count` items differ. What is derived from a broadcast operand is computed once and broadcast in turn.
inline int64_t DistinctItems(const MatrixBatch& batch, int64_t count) { return batch.item_stride == 0 ? 1 : count; }

}  // namespace linalg
