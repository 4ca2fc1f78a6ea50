// Matrices of one shape interleaved so that each lies in its own SIMD lane, and the way in and out of that form.
#pragma once

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/cpu/matrix.h"

namespace linalg::cpu {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using LaneTag = hn::ScalableTag<T>;
template <class T>
using LaneVector = hn::Vec<LaneTag<T>>;
template <class T>
inline constexpr int64_t kLanes = hn::MaxLanes(LaneTag<T>());

// Row-major, and each element a vector.
template <class T>
struct LaneMatrix {
  T* At(int64_t i, int64_t j) const { return data + i * row_stride + j * kLanes<T>; }
  LaneVector<T> Get(int64_t i, int64_t j) const { return hn::Load(LaneTag<T>(), At(i, j)); }
  void Set(int64_t i, int64_t j, LaneVector<T> value) const { hn::Store(value, LaneTag<T>(), At(i, j)); }
  LaneMatrix ColumnsFrom(int64_t j) const { return {At(0, j), row_stride}; }

  T* data = nullptr;
  int64_t row_stride = 0;  // In scalars.
};

// Shuffles are cheap only within 128 bits, so transposition works on squares of this side.
template <class T>
inline constexpr int64_t kSquare = std::min<int64_t>(kLanes<T>, 16 / sizeof(T));

// 128 bits from each of sources[0], sources[kSquare], ...
template <class D, class T>
HWY_INLINE hn::Vec<D> LoadPieces(D d, const T* const* sources, int64_t offset) {
  constexpr int64_t kCount = hn::MaxLanes(D());
  if constexpr (kCount == kSquare<T>) {
    return hn::LoadU(d, sources[0] + offset);
  } else {
    const hn::Half<D> half;
    return Combine(d, LoadPieces(half, sources + kCount / 2, offset), LoadPieces(half, sources, offset));
  }
}

// Interleaves kSquare adjacent elements of every source into as many vectors, `step` scalars apart.
template <class T>
HWY_INLINE void InterleaveSquare(const T* const* sources, int64_t offset, T* to, int64_t step) {
  constexpr int64_t kSide = kSquare<T>;
  const LaneTag<T> d;
  std::array<LaneVector<T>, kSide> vectors;
  for (int64_t i = 0; i < kSide; ++i) vectors[i] = LoadPieces(d, sources + i, offset);
  if constexpr (kSide > 1) {
    for (int64_t round = 1; round < kSide; round *= 2) {
      const auto before = vectors;
      for (int64_t i = 0; i < kSide / 2; ++i) {
        vectors[2 * i] = InterleaveLower(d, before[i], before[i + kSide / 2]);
        vectors[2 * i + 1] = InterleaveUpper(d, before[i], before[i + kSide / 2]);
      }
    }
  }
  for (int64_t i = 0; i < kSide; ++i) hn::Store(vectors[i], d, to + i * step);
}

// Loads up to kLanes items. Spare lanes repeat the last, so that they meet nothing slow or unreadable.
template <class T>
HWY_INLINE void LoadLanes(const MatrixBatch& batch, Interval items, LaneMatrix<T> to) {
  std::array<const T*, kLanes<T>> sources;
  for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
    sources[lane] = batch.item<const T>(std::min(items.begin + lane, items.end - 1));
  }
  auto from = Matrix<const T>::Item(batch, items.begin);
  int64_t line_step = to.row_stride;
  int64_t step = kLanes<T>;
  if (from.RunsDownColumns()) {
    from = from.Transposed();
    std::swap(line_step, step);
  }
  const bool by_squares = from.col_stride == 1 && from.cols >= kSquare<T>;
  for (int64_t i = 0; i < from.rows; ++i) {
    T* const line = to.data + i * line_step;
    const int64_t offset = i * from.row_stride;
    if (by_squares) {
      const int64_t last = from.cols - kSquare<T>;  // This square may overlap the one before.
      for (int64_t j = 0; j < last; j += kSquare<T>) {
        InterleaveSquare(sources.data(), offset + j, line + j * step, step);
      }
      InterleaveSquare(sources.data(), offset + last, line + last * step, step);
      continue;
    }
    for (int64_t j = 0; j < from.cols; ++j) {
      for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
        line[j * step + lane] = sources[lane][offset + j * from.col_stride];
      }
    }
  }
}

template <class T>
HWY_INLINE void StoreLanes(LaneMatrix<T> from, const MatrixBatch& batch, Interval items) {
  const auto to = Matrix<T>::Item(batch, items.begin);
  for (int64_t j = 0; j < to.cols; ++j) {
    for (int64_t i = 0; i < to.rows; ++i) {
      for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
        if (lane < items.size()) (&to(i, j))[lane * batch.item_stride] = from.At(i, j)[lane];
      }
    }
  }
}

}  // namespace linalg::cpu
