// How kernels address strided matrices, and how work of any size is spread over a grid.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/cuda/kernels/scalar.cuh"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

template <class T>
struct Matrix {
  __device__ T& operator()(int64_t i, int64_t j) const { return data[i * row_stride + j * col_stride]; }
  __device__ Matrix From(int64_t i, int64_t j) const { return {&(*this)(i, j), row_stride, col_stride}; }

  T* data;
  int64_t row_stride;
  int64_t col_stride;
};

// A MatrixBatch whose element type is known.
template <class T>
struct Batch : MatrixBatch {
  Batch(const MatrixBatch& batch) : MatrixBatch(batch) {}

  // As stored, whatever `conjugate` says.
  __device__ Matrix<T> operator[](int64_t t) const {
    return {static_cast<T*>(data) + t * item_stride, row_stride, col_stride};
  }
  __device__ T Load(int64_t t, int64_t i, int64_t j) const { return ConjugateIf(conjugate, (*this)[t](i, j)); }
};

// Whether neighbours in a column lie closer together than neighbours in a row.
inline bool RunsDownColumns(const MatrixBatch& batch) {
  return batch.cols == 1 || (batch.rows > 1 && std::abs(batch.row_stride) < std::abs(batch.col_stride));
}

__host__ __device__ constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// For a kernel that strides over its tasks by the size of the grid: enough blocks to fill any device several times.
inline unsigned BlocksFor(int64_t tasks, int64_t tasks_per_block = 1) {
  return static_cast<unsigned>(std::min<int64_t>(DivideRoundingUp(tasks, tasks_per_block), 1 << 15));
}

template <class Index, class F>
__global__ void ForEachKernel(Index total, Index lines, Index line_length, bool down_columns, F f) {
  const Index stride = Index{gridDim.x} * blockDim.x;
#pragma unroll 1
  for (Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x; index < total; index += stride) {
    const Index along = index % line_length;
    const Index line = index / line_length % lines;
    f(index / line_length / lines, down_columns ? along : line, down_columns ? line : along);
  }
}

// Calls f(item, row, column) on the device for each element of `count` matrices like `shape`, with neighbouring threads
// on elements that are neighbours there.
template <class F>
cudaError_t ForEachElement(cudaStream_t stream, int64_t count, const MatrixBatch& shape, F f) {
  constexpr int kThreads = 256;
  const int64_t total = count * shape.rows * shape.cols;
  if (total == 0) return cudaSuccess;
  const bool down_columns = RunsDownColumns(shape);
  const int64_t lines = down_columns ? shape.cols : shape.rows;
  const int64_t line_length = down_columns ? shape.rows : shape.cols;
  // Dividing 64-bit indices would take longer than moving the element.
  if (total <= INT32_MAX) {
    ForEachKernel<uint32_t>
        <<<BlocksFor(total, kThreads), kThreads, 0, stream>>>(total, lines, line_length, down_columns, f);
  } else {
    ForEachKernel<uint64_t>
        <<<BlocksFor(total, kThreads), kThreads, 0, stream>>>(total, lines, line_length, down_columns, f);
  }
  return cudaGetLastError();
}

// Calls f(item, index, 0) for `length` indices in each item.
template <class F>
cudaError_t ForEachIndex(cudaStream_t stream, int64_t count, int64_t length, F f) {
  MatrixBatch shape;
  shape.rows = length;
  shape.cols = 1;
  return ForEachElement(stream, count, shape, f);
}

}  // namespace linalg::cuda
