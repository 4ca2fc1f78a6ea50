// Columns that start on a cache line and are filled up with zeros to the end of one, so that loops over them go in
// whole vectors, and the arithmetic of those loops.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "core/algorithms/number.h"
#include "core/cpu/item_by_item.h"
#include "core/cpu/products/dense_blas.h"
#include "core/cpu/simd.h"

namespace linalg::cpu {

template <class T>
inline constexpr int64_t kPerVector = kLanes<T> / kParts<T>;
template <class T>
inline constexpr int64_t kPerLine = kCacheLineBytes / sizeof(T);

// The whole lines that cover `rows`.
template <class T>
Interval LinesOf(Interval rows) {
  return {rows.begin / kPerLine<T> * kPerLine<T>, RoundUp(rows.end, kPerLine<T>)};
}

// An odd number of lines spreads neighbouring columns over the cache's sets.
template <class T>
int64_t PaddedStride(int64_t rows) {
  const int64_t lines = CeilDiv(rows, kPerLine<T>);
  return (lines % 8 == 0 && lines > 0 ? lines + 1 : lines) * kPerLine<T>;
}

// The padding is not yet set.
template <class T>
Matrix<T> TakePadded(Workspace& memory, int64_t rows, int64_t cols) {
  return {memory.Take<T>(PaddedStride<T>(rows) * cols), rows, cols, 1, PaddedStride<T>(rows)};
}

template <class T>
Matrix<T> WithPadding(Matrix<T> a) {
  a.rows = a.col_stride;
  return a;
}

template <class T>
void CopyToPadded(Team& team, Matrix<const T> from, Matrix<T> to) {
  Blas<T>::Fill(team, WithPadding(to).Rows({to.rows, to.col_stride}), T(0));
  Blas<T>::Copy(team, from, to);
}

// Makes a padded matrix the columns of the identity from `first` on.
template <class T>
void SetToIdentity(Team& team, Matrix<T> a, int64_t first = 0) {
  Blas<T>::Fill(team, Matrix<T>::ColumnMajor(a.data, a.col_stride * a.cols, 1), T(0));
  for (int64_t j = 0; j < a.cols; ++j) a(first + j, j) = 1;
}

template <class T>
HWY_INLINE Vector<T> LoadVector(const T* from) {
  return hn::Load(VectorTag<T>(), reinterpret_cast<const Real<T>*>(from));
}

template <class T>
HWY_INLINE void StoreVector(Vector<T> x, T* to) {
  hn::Store(x, VectorTag<T>(), reinterpret_cast<Real<T>*>(to));
}

// A number by which to multiply vectors of T.
template <class T>
class Multiplier {
 public:
  Multiplier() = default;
  HWY_INLINE explicit Multiplier(T x) : re_(hn::Set(kTag, std::real(x))) {
    if constexpr (kIsComplex<T>) im_ = hn::OddEven(hn::Set(kTag, x.imag()), hn::Set(kTag, -x.imag()));
  }

  // sum + this x.
  HWY_INLINE Vector<T> AddTo(Vector<T> sum, Vector<T> x) const {
    if constexpr (kIsComplex<T>) sum = hn::MulAdd(hn::Reverse2(kTag, x), im_, sum);
    return hn::MulAdd(x, re_, sum);
  }

 private:
  static constexpr VectorTag<T> kTag{};

  Vector<T> re_;
  Vector<T> im_;
};

// x^H y, a vector at a time.
template <class T>
class ProductSum {
 public:
  HWY_INLINE void Add(Vector<T> x, Vector<T> y) {
    re_ = hn::MulAdd(x, y, re_);
    if constexpr (kIsComplex<T>) im_ = hn::MulAdd(TimesI<T>(x), y, im_);
  }

  HWY_INLINE T Total() const {
    T total = hn::GetLane(hn::SumOfLanes(kTag, re_));
    if constexpr (kIsComplex<T>) total.imag(hn::GetLane(hn::SumOfLanes(kTag, im_)));
    return total;
  }

 private:
  static constexpr VectorTag<T> kTag{};

  Vector<T> re_ = hn::Zero(kTag);
  Vector<T> im_ = hn::Zero(kTag);
};

// Calls body(first, width) for groups that cover `cols`. The width is a constant: kWidth, or 1 for what is left.
template <int64_t kWidth, class Body>
HWY_INLINE void ForEachColumnGroup(Interval cols, const Body& body) {
  int64_t j = cols.begin;
  for (; j + kWidth <= cols.end; j += kWidth) body(j, std::integral_constant<int64_t, kWidth>());
  for (; j < cols.end; ++j) body(j, std::integral_constant<int64_t, 1>());
}

// From here on, `lines` are whole lines of padded columns.

// x^H y for kWidth columns y. Long sums go by halves, so that their rounding stays well under the tolerance for rank.
template <int64_t kWidth, class T>
HWY_INLINE std::array<T, kWidth> InnerProducts(const T* x, const T* y, int64_t stride, Interval lines);

template <int64_t kWidth, class T>
[[gnu::noinline]] std::array<T, kWidth> InnerProductsByHalves(const T* x, const T* y, int64_t stride, Interval lines) {
  const int64_t middle = lines.begin + RoundUp(lines.size() / 2, kPerLine<T>);
  std::array<T, kWidth> totals = InnerProducts<kWidth>(x, y, stride, {lines.begin, middle});
  const std::array<T, kWidth> rest = InnerProducts<kWidth>(x, y, stride, {middle, lines.end});
  for (int64_t j = 0; j < kWidth; ++j) totals[j] += rest[j];
  return totals;
}

template <int64_t kWidth, class T>
HWY_INLINE std::array<T, kWidth> InnerProducts(const T* x, const T* y, int64_t stride, Interval lines) {
  if (lines.size() > kPlainSumVectors * kPerVector<T>) return InnerProductsByHalves<kWidth>(x, y, stride, lines);
  std::array<ProductSum<T>, kWidth> sums;
  for (int64_t i = lines.begin; i < lines.end; i += kPerVector<T>) {
    for (int64_t j = 0; j < kWidth; ++j) sums[j].Add(LoadVector(x + i), LoadVector(y + j * stride + i));
  }
  std::array<T, kWidth> totals;
  for (int64_t j = 0; j < kWidth; ++j) totals[j] = sums[j].Total();
  return totals;
}

template <class T>
T InnerProduct(const T* x, const T* y, Interval lines) {
  return InnerProducts<1>(x, y, 0, lines)[0];
}

// y += factor x.
template <class T>
void AddMultiple(T factor, const T* x, T* y, Interval lines) {
  const Multiplier<T> times(factor);
  for (int64_t i = lines.begin; i < lines.end; i += kPerVector<T>) {
    StoreVector(times.AddTo(LoadVector(y + i), LoadVector(x + i)), y + i);
  }
}

template <class T>
void Multiply(T factor, T* x, Interval lines) {
  const Multiplier<T> times(factor);
  for (int64_t i = lines.begin; i < lines.end; i += kPerVector<T>) {
    StoreVector(times.AddTo(hn::Zero(VectorTag<T>()), LoadVector(x + i)), x + i);
  }
}

// Of any real or imaginary part. It is not finite unless they all are, since their bits are compared as integers.
template <class T>
Real<T> LargestPart(const T* x, Interval lines) {
  const hn::RebindToSigned<VectorTag<T>> bits;
  auto largest = hn::Zero(bits);
  for (int64_t i = lines.begin; i < lines.end; i += kPerVector<T>) {
    largest = hn::Max(largest, hn::BitCast(bits, hn::Abs(LoadVector(x + i))));
  }
  return std::bit_cast<Real<T>>(hn::GetLane(hn::MaxOfLanes(bits, largest)));
}

// The power of two that takes a finite `largest` to about 1, or as near as it can.
template <class R>
R UnitScale(R largest) {
  return 1 / algorithms::PowerOfTwoBelow(std::max(largest, kSmallestInvertible<R>));
}

// Multiplies x by the UnitScale() of its largest part, and returns that. An x that is not finite stays, and gives 0.
template <class T>
Real<T> Normalize(T* x, Interval lines) {
  const Real<T> largest = LargestPart(x, lines);
  if (!std::isfinite(largest)) return 0;
  const Real<T> scale = UnitScale(largest);
  Multiply(T(scale), x, lines);
  return scale;
}

}  // namespace linalg::cpu
