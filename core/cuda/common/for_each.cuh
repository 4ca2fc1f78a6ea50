// Work on every element of a batch of any size, with neighbouring threads on elements that are neighbours in memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>

#include "core/cuda/common/grid.cuh"

namespace linalg::cuda {

inline constexpr int kElementThreads = 256;

// Numbers the elements of matrices like `shape` in the order they are stored, item after item.
class ElementOrder {
 public:
  explicit ElementOrder(const MatrixBatch& shape)
      : down_columns_(RunsDownColumns(shape)),
        lines_(down_columns_ ? shape.cols : shape.rows),
        line_length_(down_columns_ ? shape.rows : shape.cols),
        short_lines_(std::min<int64_t>(lines_, INT32_MAX)),
        short_line_length_(std::min<int64_t>(line_length_, INT32_MAX)) {}

  __device__ Place<int32_t> operator[](int32_t index) const {
    const auto [all_lines, along] = short_line_length_.Split(index);
    const auto [t, line] = short_lines_.Split(all_lines);
    return Oriented<int32_t>(t, line, along);
  }

  // Takes longer than moving the element.
  __device__ Place<int64_t> operator[](int64_t index) const {
    return Oriented(index / line_length_ / lines_, index / line_length_ % lines_, index % line_length_);
  }

 private:
  template <class Index>
  __device__ Place<Index> Oriented(Index t, Index line, Index along) const {
    return {t, down_columns_ ? along : line, down_columns_ ? line : along};
  }

  bool down_columns_;
  int64_t lines_, line_length_;
  Divisor short_lines_, short_line_length_;
};

// Leaves room to step past the end by a whole grid.
inline constexpr int64_t kMostShortIndices = INT32_MAX - (1 << 24);

// The places at which ForEach() calls a function, with this many indices: the elements of `count` matrices like
// `shape`.
template <int kIndices>
struct Places {
  int64_t count;
  MatrixBatch shape;
};

// f(item).
inline Places<1> EachItem(int64_t count) { return {count, {.rows = 1, .cols = 1}}; }
// f(item, index).
inline Places<2> Indices(int64_t count, int64_t length) { return {count, {.rows = length, .cols = 1}}; }
// f(item, index, lane), where a whole warp has each index; or else one thread.
inline Places<3> Warps(int64_t count, int64_t length, bool whole = true) {
  return {count, {.rows = length, .cols = whole ? kWarpSize : 1}};
}
// f(item, row, column).
inline Places<3> Elements(int64_t count, const MatrixBatch& shape) { return {count, shape}; }

template <class Index, int kIndices, class F>
__global__ void ForEachKernel(Index total, ElementOrder order, F f) {
  const Index stride = static_cast<Index>(gridDim.x) * kElementThreads;
#pragma unroll 1
  for (Index index = static_cast<Index>(blockIdx.x) * kElementThreads + threadIdx.x; index < total; index += stride) {
    const Place<Index> at = order[index];
    if constexpr (kIndices == 1) f(at.t);
    if constexpr (kIndices == 2) f(at.t, at.i);
    if constexpr (kIndices == 3) f(at.t, at.i, at.j);
  }
}

// Calls `f` on the device at each of the places.
template <int kIndices, class F>
cudaError_t ForEach(cudaStream_t stream, const Places<kIndices>& places, F f) {
  const int64_t total = places.count * places.shape.rows * places.shape.cols;
  if (total == 0) return cudaSuccess;
  const auto launch = [&](auto kernel) {
    return LaunchKernel(kernel, BlocksFor(total, kElementThreads), kElementThreads, 0, stream, total,
                        ElementOrder(places.shape), f);
  };
  return total <= kMostShortIndices ? launch(ForEachKernel<int32_t, kIndices, F>)
                                    : launch(ForEachKernel<int64_t, kIndices, F>);
}

template <class T, class F>
struct WithType {
  template <class... Where>
  __device__ auto operator()(Where... where) const {
    return f.template operator()<T>(where...);
  }

  F f;
};

// The same with f<T>, where T is the device's type for `dtype`.
template <const auto& kDTypes = kFullPrecisionDTypes, int kIndices, class F>
cudaError_t ForEach(cudaStream_t stream, const Places<kIndices>& places, DType dtype, F f) {
  return WithDeviceScalar<kDTypes>(dtype, [&]<class T>() { return ForEach(stream, places, WithType<T, F>{f}); });
}

// Enough loads under way to keep the memory busy.
template <class T>
inline constexpr int kMappedPerThread = std::min<int>(8, 32 / sizeof(T));

// Computes all of a thread's elements before it stores any, so that their loads travel together.
template <class T, class F>
__global__ __launch_bounds__(kElementThreads) void MapKernel(int32_t total, ElementOrder order, Batch<T> result, F f) {
  const int32_t first = blockIdx.x * (kElementThreads * kMappedPerThread<T>)+threadIdx.x;
  T values[kMappedPerThread<T>];
  T* destinations[kMappedPerThread<T>];
#pragma unroll
  for (int e = 0; e < kMappedPerThread<T>; ++e) {
    const Place<int32_t> at = order[min(first + e * kElementThreads, total - 1)];
    values[e] = f(at);
    destinations[e] = &result(at);
  }
#pragma unroll
  for (int e = 0; e < kMappedPerThread<T>; ++e) {
    if (first + e * kElementThreads < total) *destinations[e] = values[e];
  }
}

template <class T, class F>
struct MapFarElement {
  __device__ void operator()(int64_t t, int64_t i, int64_t j) const { result[t](i, j) = f(Place<int64_t>{t, i, j}); }

  Batch<T> result;
  F f;
};

// How many elements lie between the two that are furthest apart.
inline int64_t ReachOf(const MatrixBatch& batch, int64_t count) {
  const auto reach = [](int64_t size, int64_t stride) { return size > 1 ? (size - 1) * std::abs(stride) : 0; };
  return reach(count, batch.item_stride) + reach(batch.rows, batch.row_stride) + reach(batch.cols, batch.col_stride);
}

inline bool HasShortOffsets(const MatrixBatch& batch, int64_t count) {
  return !batch.present || ReachOf(batch, count) < kMostShortIndices;
}

// Sets each element of `result` to f(its Place). `f` reads only `operands`.
template <class T, class F>
cudaError_t MapElements(cudaStream_t stream, int64_t count, const MatrixBatch& result,
                        std::initializer_list<MatrixBatch> operands, F f) {
  const int64_t total = count * result.rows * result.cols;
  if (total == 0) return cudaSuccess;
  const auto near = [&](const MatrixBatch& batch) { return HasShortOffsets(batch, count); };
  if (!near(result) || !std::all_of(operands.begin(), operands.end(), near)) {
    return ForEach(stream, Elements(count, result), MapFarElement<T, F>{result, f});
  }
  return LaunchKernel(MapKernel<T, F>, DivideRoundingUp(total, kElementThreads * kMappedPerThread<T>), kElementThreads,
                      0, stream, total, ElementOrder(result), result, f);
}

// The same with f<T>, where T is the device's type for the result.
template <class F>
cudaError_t MapTyped(cudaStream_t stream, int64_t count, const MatrixBatch& result,
                     std::initializer_list<MatrixBatch> operands, F f) {
  return WithDeviceScalar(
      result.dtype, [&]<class T>() { return MapElements<T>(stream, count, result, operands, WithType<T, F>{f}); });
}

}  // namespace linalg::cuda
