// A typed view of one matrix.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "core/cpu/scalar.h"
#include "core/ops/attributes.h"
#include "core/tensor/matrix_batch.h"
#include "core/tensor/rounding.h"

namespace linalg::cpu {

// The half-open range [begin, end).
struct Interval {
  int64_t size() const { return end - begin; }

  int64_t begin = 0;
  int64_t end = 0;
};

inline constexpr int64_t kCacheLineBytes = 64;

// Strides are as free as a MatrixBatch's.
template <class T>
struct Matrix {
  static Matrix Item(const MatrixBatch& batch, int64_t item) {
    return {batch.item<T>(item), batch.rows, batch.cols, batch.row_stride, batch.col_stride, batch.conjugate};
  }
  static Matrix ColumnMajor(T* data, int64_t rows, int64_t cols) { return {data, rows, cols, 1, rows}; }
  // A dense matrix that is traversed in the same order as `other`.
  template <class U>
  static Matrix DenseLike(T* data, const Matrix<U>& other) {
    if (other.RunsDownColumns()) return ColumnMajor(data, other.rows, other.cols);
    return ColumnMajor(data, other.cols, other.rows).Transposed();
  }

  // What is stored, whatever `conjugate` says.
  T& operator()(int64_t i, int64_t j) const { return data[i * row_stride + j * col_stride]; }
  std::remove_const_t<T> Value(int64_t i, int64_t j) const { return ConjugateIf(conjugate, (*this)(i, j)); }

  int64_t size() const { return rows * cols; }
  bool HasContiguousColumns() const { return rows == 1 || row_stride == 1; }
  bool HasContiguousRows() const { return cols == 1 || col_stride == 1; }
  // Whether an inner loop had better go down a column than along a row.
  bool RunsDownColumns() const { return cols == 1 || (rows > 1 && std::abs(row_stride) < std::abs(col_stride)); }

  Matrix<const T> Const() const { return {data, rows, cols, row_stride, col_stride, conjugate}; }
  Matrix Transposed() const { return {data, cols, rows, col_stride, row_stride, conjugate}; }
  Matrix Adjoint() const {
    return {data, cols, rows, col_stride, row_stride, kIsComplex<std::remove_const_t<T>> && !conjugate};
  }
  Matrix Rows(Interval range) const {
    return {data + range.begin * row_stride, range.size(), cols, row_stride, col_stride, conjugate};
  }
  Matrix Columns(Interval range) const { return Transposed().Rows(range).Transposed(); }
  Matrix Block(Interval row_range, Interval col_range) const { return Rows(row_range).Columns(col_range); }

  T* data = nullptr;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t row_stride = 0;
  int64_t col_stride = 0;
  bool conjugate = false;
};

// Whether a substitution reads the diagonal.
enum class Diagonal { kUnit, kStored };

// `count` vectors side by side, as one matrix.
inline MatrixBatch ItemsAsColumns(MatrixBatch vectors, int64_t count) {
  vectors.cols = count;
  vectors.col_stride = vectors.item_stride;
  return vectors;
}

}  // namespace linalg::cpu
