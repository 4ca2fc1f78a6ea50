// Transposition in vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "core/cpu/matrix.h"
#include "core/cpu/simd.h"

namespace linalg::cpu {

// Shuffles are cheap only within 128 bits, so transposition works on squares of this side.
template <class R>
inline constexpr int64_t kSquare = 16 / sizeof(R);

// Transposes the square in each 128 bits of the vectors.
template <class D, size_t kSide>
HWY_INLINE void TransposeSquares(D tag, std::array<hn::Vec<D>, kSide>& vectors) {
  for (size_t round = 1; round < kSide; round *= 2) {
    const auto before = vectors;
    for (size_t i = 0; i < kSide / 2; ++i) {
      vectors[2 * i] = InterleaveLower(tag, before[i], before[i + kSide / 2]);
      vectors[2 * i + 1] = InterleaveUpper(tag, before[i], before[i + kSide / 2]);
    }
  }
}

// 128 bits from each of items[0], items[kSquare], ...
template <class D, class R>
HWY_INLINE hn::Vec<D> LoadTasks(D d, R* const* items, int64_t offset) {
  constexpr int64_t kCount = hn::MaxLanes(D());
  if constexpr (kCount == kSquare<R>) {
    return hn::LoadU(d, items[0] + offset);
  } else {
    const hn::Half<D> half;
    return Combine(d, LoadTasks(half, items + kCount / 2, offset), LoadTasks(half, items, offset));
  }
}

// Copies `from`, whose strides may be any, to columns that start `stride` apart. It does not conjugate.
template <class T>
HWY_INLINE void CopyRowsToColumns(const Matrix<const T> from, T* to, int64_t stride) {
  using Word = std::conditional_t<sizeof(T) == sizeof(float), float, double>;  // Shuffles keep any bits.
  constexpr int64_t kSide = kSquare<T>;
  const hn::Full128<Word> tag;
  const int64_t rows = from.rows / kSide * kSide;
  const int64_t cols = from.col_stride == 1 ? from.cols / kSide * kSide : 0;
  for (int64_t left = 0; left < cols; left += kSide) {
    for (int64_t top = 0; top < rows; top += kSide) {
      std::array<hn::Vec<decltype(tag)>, kSide> square;
      for (int64_t i = 0; i < kSide; ++i) {
        square[i] = hn::LoadU(tag, reinterpret_cast<const Word*>(from.data + (top + i) * from.row_stride + left));
      }
      TransposeSquares(tag, square);
      for (int64_t j = 0; j < kSide; ++j) {
        hn::StoreU(square[j], tag, reinterpret_cast<Word*>(to + (left + j) * stride + top));
      }
    }
  }
  for (int64_t j = rows == from.rows ? cols : 0; j < from.cols; ++j) {
    for (int64_t i = j < cols ? rows : 0; i < from.rows; ++i) to[j * stride + i] = from(i, j);
  }
}

}  // namespace linalg::cpu
