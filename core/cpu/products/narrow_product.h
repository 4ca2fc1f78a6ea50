// Products whose result has short rows, or few. Packing a would cost as much as the arithmetic, so it is read in place.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "core/cpu/simd.h"
#include "core/cpu/team.h"
#include "core/cpu/tile_buffer.h"

namespace linalg::cpu {

// c = a b, for one matrix after another, where the rows of c are contiguous and a is not conjugated.
template <class T>
class NarrowProduct {
 public:
  static constexpr int64_t kPerVector = kLanes<T> / kParts<T>;

  NarrowProduct(int64_t depth, int64_t columns)
      : width_(RoundUp(columns, kPerVector)), buffer_(std::min(depth, kProductDepth) * width_) {}

  void Multiply(Team& team, Matrix<const T> a, Matrix<const T> b, Matrix<T> c) {
    for (int64_t begin = 0; begin < a.cols; begin += kProductDepth) {
      const Interval inner{begin, std::min(begin + kProductDepth, a.cols)};
      if (begin > 0 && !team.Proceed(kTermFlops<T> * c.size() * kProductDepth)) return;
      const Matrix<const T> left = a.Columns(inner);
      const Matrix<const T> right = InWholeVectors(b.Rows(inner));
      for (int64_t first = 0; first < c.cols; first += kMostVectors * kPerVector) {
        const Interval columns{first, std::min(first + kMostVectors * kPerVector, c.cols)};
        static constexpr std::array kByVectors = {MultiplyStrip<1>, MultiplyStrip<2>, MultiplyStrip<3>};
        kByVectors[CeilDiv(columns.size(), kPerVector) - 1](left, right.Columns(columns), c.Columns(columns),
                                                            begin > 0);
      }
    }
  }

 private:
  static constexpr int64_t kMostVectors = 3;

  // With contiguous rows that can be read to the end of a vector. A matrix that all items share is copied once.
  Matrix<const T> InWholeVectors(Matrix<const T> b) {
    if (b.col_stride == 1 && b.cols == width_ && !b.conjugate) return b;
    const Matrix<T> padded{buffer_.data(), b.rows, b.cols, width_, 1};
    if (std::exchange(copied_, b.data) == b.data && copied_rows_ == b.rows) return padded.Const();
    copied_rows_ = b.rows;
    for (int64_t i = 0; i < b.rows; ++i) {
      hn::StoreU(hn::Zero(VectorTag<T>()), VectorTag<T>(), reinterpret_cast<Real<T>*>(&padded(i, width_ - kPerVector)));
      for (int64_t j = 0; j < b.cols; ++j) padded(i, j) = b.Value(i, j);
    }
    return padded.Const();
  }

  template <int64_t kVectors>
  static void MultiplyStrip(Matrix<const T> a, Matrix<const T> b, Matrix<T> c, bool adds) {
    constexpr int64_t kRows = std::clamp<int64_t>((kHasManyRegisters ? 24 : 12) / kVectors / kParts<T>, 2, 8);
    int64_t top = 0;
    for (; top + kRows <= c.rows; top += kRows) MultiplyBlock<kRows, kVectors>(a, b, c, top, adds);
    for (; kRows > 4 && top + 4 <= c.rows; top += 4) MultiplyBlock<4, kVectors>(a, b, c, top, adds);
    for (; top + 2 <= c.rows; top += 2) MultiplyBlock<2, kVectors>(a, b, c, top, adds);
    if (top < c.rows) MultiplyBlock<1, kVectors>(a, b, c, top, adds);
  }

  // A complex product is a real one with sums for either part of a.
  template <int64_t kRows, int64_t kVectors>
  HWY_INLINE static void MultiplyBlock(const Matrix<const T>& a, const Matrix<const T>& b, const Matrix<T>& c,
                                       int64_t top, bool adds) {
    const VectorTag<T> tag;
    std::array<std::array<Vector<T>, kVectors>, kRows * kParts<T>> sums;
    for (auto& row : sums) row.fill(hn::Zero(tag));
    const T* column = &a(top, 0);
    const T* row = b.data;
    for (int64_t p = 0; p < a.cols; ++p, column += a.col_stride, row += b.row_stride) {
      std::array<Vector<T>, kVectors> right;
      for (int64_t v = 0; v < kVectors; ++v)
        right[v] = hn::LoadU(tag, reinterpret_cast<const Real<T>*>(row) + v * kLanes<T>);
#pragma GCC unroll 16
      for (int64_t s = 0; s < kRows * kParts<T>; ++s) {
        const auto left =
            hn::Set(tag, reinterpret_cast<const Real<T>*>(column + s / kParts<T> * a.row_stride)[s % kParts<T>]);
        for (int64_t v = 0; v < kVectors; ++v) sums[s][v] = hn::MulAdd(left, right[v], sums[s][v]);
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < kRows; ++i) {
#pragma GCC unroll 3
      for (int64_t v = 0; v < kVectors; ++v) {
        Vector<T> sum = sums[i * kParts<T>][v];
        if constexpr (kIsComplex<T>) sum = hn::Add(sum, TimesI<T>(sums[2 * i + 1][v]));
        const int64_t lanes = v + 1 < kVectors ? kLanes<T> : (c.cols - v * kPerVector) * kParts<T>;
        Store(sum, reinterpret_cast<Real<T>*>(&c(top + i, v * kPerVector)), lanes, adds);
      }
    }
  }

  HWY_INLINE static void Store(Vector<T> sum, Real<T>* to, int64_t lanes, bool adds) {
    const VectorTag<T> tag;
    if (lanes == kLanes<T>) return hn::StoreU(adds ? hn::Add(sum, hn::LoadU(tag, to)) : sum, tag, to);
    if (!adds && !HWY_MEM_OPS_MIGHT_FAULT) return hn::BlendedStore(sum, hn::FirstN(tag, lanes), tag, to);
    std::array<Real<T>, kLanes<T>> parts;
    hn::StoreU(sum, tag, parts.data());
    for (int64_t j = 0; j < lanes; ++j) to[j] = adds ? to[j] + parts[j] : parts[j];
  }

  int64_t width_;
  TileBuffer<T> buffer_;
  const T* copied_ = nullptr;
  int64_t copied_rows_ = 0;
};

}  // namespace linalg::cpu
