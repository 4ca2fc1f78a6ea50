#include "core/cpu/products/packed_product.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/cpu/array/transposition.h"

namespace linalg::cpu {
namespace {

// Packed lines lie in slivers of kWidth, each of them column-major, and the last filled up with zeros.
template <int64_t kWidth, class T>
void PackSlivers(const Matrix<const T> lines, T* __restrict packed) {
  const int64_t depth = lines.cols;
  const int64_t whole = lines.rows / kWidth * kWidth;
  if (lines.row_stride == 1) {
    // A few columns at a time, so that both the reads and the writes come in runs.
    constexpr int64_t kRun = 8;
    for (int64_t left = 0; left < depth; left += kRun) {
      for (int64_t top = 0; top < whole; top += kWidth) {
        for (int64_t p = left; p < std::min(left + kRun, depth); ++p) {
          std::memcpy(packed + top * depth + p * kWidth, &lines(top, p), kWidth * sizeof(T));
        }
      }
    }
  } else {
    for (int64_t top = 0; top < whole; top += kWidth) {
      CopyRowsToColumns(lines.Rows({top, top + kWidth}), packed + top * depth, kWidth);
    }
  }
  if (whole == lines.rows) return;
  T* const last = packed + whole * depth;
  std::fill_n(last, kWidth * depth, T(0));
  CopyRowsToColumns(lines.Rows({whole, lines.rows}), last, kWidth);
}

// Adds alpha times the product of two slivers to the first kVectors vectors of each column of a block. A complex
// product is a real one with a column of sums for either part of b.
template <int64_t kVectors, class T>
[[gnu::noinline]] void AddBlock(T alpha, const T* packed_a, const T* packed_b, int64_t depth, T* c, int64_t stride) {
  using Product = PackedProduct<T>;
  constexpr int64_t kSums = Product::kBlockColumns * kParts<T>;
  constexpr int64_t kHeight = Product::kBlockRows * kParts<T>;
  constexpr int64_t kStepsAhead = 4;
  const VectorTag<T> tag;
  const auto* a = reinterpret_cast<const Real<T>*>(packed_a);
  const auto* b = reinterpret_cast<const Real<T>*>(packed_b);
  for (int64_t j = 0; j < Product::kBlockColumns; ++j) {
    const auto* const column = reinterpret_cast<const Real<T>*>(c + j * stride);
    for (int64_t v = 0; v < kVectors; ++v) __builtin_prefetch(column + v * kLanes<T>);
    __builtin_prefetch(column + kVectors * kLanes<T> - 1);
  }
  std::array<std::array<Vector<T>, kVectors>, kSums> sums;
  for (auto& column : sums) column.fill(hn::Zero(tag));
  const int64_t next_sliver = depth * kSums;
#pragma GCC unroll 2
  for (const Real<T>* const end = b + next_sliver; b != end; a += kHeight, b += kSums) {
    __builtin_prefetch(b + next_sliver, /*rw=*/0, /*locality=*/2);
    if constexpr (kHasManyRegisters) {
      // Each vector is then a whole line of the second-level cache.
      for (int64_t v = 0; v < kVectors; ++v) __builtin_prefetch(a + kStepsAhead * kHeight + v * kLanes<T>);
    }
    std::array<Vector<T>, kVectors> left;
    for (int64_t v = 0; v < kVectors; ++v) left[v] = hn::LoadU(tag, a + v * kLanes<T>);
    for (int64_t j = 0; j < kSums; ++j) {
      const Vector<T> right = hn::Set(tag, b[j]);
      for (int64_t v = 0; v < kVectors; ++v) sums[j][v] = hn::MulAdd(left[v], right, sums[j][v]);
    }
  }
#pragma GCC unroll 8
  for (int64_t j = 0; j < Product::kBlockColumns; ++j) {
#pragma GCC unroll 3
    for (int64_t v = 0; v < kVectors; ++v) {
      Real<T>* const place = reinterpret_cast<Real<T>*>(c + j * stride) + v * kLanes<T>;
      Vector<T> sum = sums[j * kParts<T>][v];
      Vector<T> total = hn::LoadU(tag, place);
      if constexpr (kIsComplex<T>) {
        sum = hn::Add(sum, TimesI<T>(sums[2 * j + 1][v]));
        // A real alpha must not turn an infinite part into NaN.
        if (alpha.imag() != 0) total = hn::MulAdd(hn::Set(tag, alpha.imag()), TimesI<T>(sum), total);
      }
      hn::StoreU(hn::MulAdd(hn::Set(tag, std::real(alpha)), sum, total), tag, place);
    }
  }
}

// The same for a block of any size up to the full one.
template <class T>
void AddAnyBlock(T alpha, const T* a, const T* b, int64_t depth, const Matrix<T>& c) {
  using Product = PackedProduct<T>;
  static constexpr std::array kByVectors = {AddBlock<1, T>, AddBlock<2, T>, AddBlock<3, T>};
  const auto add = kByVectors[CeilDiv(c.rows * kParts<T>, kLanes<T>) - 1];
  if (c.cols == Product::kBlockColumns && c.rows * kParts<T> % kLanes<T> == 0) {
    return add(alpha, a, b, depth, c.data, c.col_stride);
  }
  std::array<T, Product::kBlockRows * Product::kBlockColumns> sums{};
  add(alpha, a, b, depth, sums.data(), Product::kBlockRows);
  for (int64_t j = 0; j < c.cols; ++j) {
    for (int64_t i = 0; i < c.rows; ++i) c.data[i + j * c.col_stride] += sums[i + j * Product::kBlockRows];
  }
}

}  // namespace

template <class T>
void PackedProduct<T>::Pack(Role role, Matrix<const T> lines, T* packed) {
  static_assert(kProductTileStep % kBlockRows == 0 && kProductTileStep % kBlockColumns == 0);
  (role == Role::kVectors ? PackSlivers<kBlockRows, T> : PackSlivers<kBlockColumns, T>)(lines, packed);
}

template <class T>
void PackedProduct<T>::Add(T alpha, const T* packed_a, const T* packed_b, int64_t depth, Matrix<T> c) {
  for (int64_t cached = 0; cached < c.rows; cached += kCachedRows) {
    for (int64_t left = 0; left < c.cols; left += kBlockColumns) {
      const Matrix<T> columns = c.Columns({left, std::min(left + kBlockColumns, c.cols)});
      for (int64_t top = cached; top < std::min(cached + kCachedRows, c.rows); top += kBlockRows) {
        AddAnyBlock(alpha, packed_a + top * depth, packed_b + left * depth, depth,
                    columns.Rows({top, std::min(top + kBlockRows, c.rows)}));
      }
    }
  }
}

LINALG_INSTANTIATE(struct PackedProduct);

}  // namespace linalg::cpu
