// Substitution that divides by every diagonal entry and skips no zero, so that extreme values work and NaN spreads.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/cpu/products/dense_blas.h"
#include "core/cpu/products/tiled_product.h"
#include "core/cpu/simd.h"

namespace linalg::cpu {

template <class T>
void SolveTriangleUnblocked(Triangle triangle, Diagonal diagonal, const Matrix<const T> t, const Matrix<T> x) {
  const int64_t n = t.rows;
  for (int64_t step = 0; step < n; ++step) {
    const int64_t p = triangle == Triangle::kLower ? step : n - 1 - step;
    if (diagonal == Diagonal::kStored) {
      const T divisor = t.Value(p, p);
      for (int64_t j = 0; j < x.cols; ++j) x(p, j) = Quotient(x(p, j), divisor);
    }
    const Interval rest = triangle == Triangle::kLower ? Interval{p + 1, n} : Interval{0, p};
    if (x.cols == 1) {
      const T solved = x(p, 0);
      for (int64_t i = rest.begin; i < rest.end; ++i) x(i, 0) -= Times(t.Value(i, p), solved);
      continue;
    }
    for (int64_t i = rest.begin; i < rest.end; ++i) {
      const T factor = t.Value(i, p);
      for (int64_t j = 0; j < x.cols; ++j) x(i, j) -= Times(factor, x(p, j));
    }
  }
}

// The same for a dense row-major x, each of whose rows is summed in registers.
template <int64_t kWidth, class T>
void SolveTriangleByRows(Triangle triangle, Diagonal diagonal, const Matrix<const T> t, T* x) {
  const int64_t start = triangle == Triangle::kLower ? 0 : t.rows - 1;
  const int64_t direction = triangle == Triangle::kLower ? 1 : -1;
  for (int64_t step = 0, i = start; step < t.rows; ++step, i += direction) {
    auto* const parts = reinterpret_cast<Real<T>*>(x + i * kWidth);
    std::array<Vector<T>, kWidth * kParts<T> / kLanes<T>> row;
    const VectorTag<T> tag;
    for (size_t v = 0; v < row.size(); ++v) row[v] = hn::Load(tag, parts + v * kLanes<T>);
    for (int64_t p = start; p != i; p += direction) {
      const T factor = t.Value(i, p);
      for (size_t v = 0; v < row.size(); ++v) {
        const Vector<T> solved = hn::Load(tag, reinterpret_cast<Real<T>*>(x + p * kWidth) + v * kLanes<T>);
        row[v] = hn::NegMulAdd(hn::Set(tag, std::real(factor)), solved, row[v]);
        if constexpr (kIsComplex<T>) row[v] = hn::NegMulAdd(hn::Set(tag, factor.imag()), TimesI<T>(solved), row[v]);
      }
    }
    for (size_t v = 0; v < row.size(); ++v) hn::Store(row[v], tag, parts + v * kLanes<T>);
    if (diagonal == Diagonal::kUnit) continue;
    const T divisor = t.Value(i, i);
    for (int64_t j = 0; j < kWidth; ++j) x[i * kWidth + j] = Quotient(x[i * kWidth + j], divisor);
  }
}

// Many right-hand sides pass through a dense row-major buffer, in which the loops above run in vectors.
template <class T>
void SolveSmallTriangle(Team& team, Triangle triangle, Diagonal diagonal, Matrix<const T> t, Matrix<T> x) {
  constexpr int64_t kWidth = (kHasManyRegisters ? 4 : 8) * kLanes<T> / kParts<T>;
  if (x.cols < (x.HasContiguousRows() ? kWidth : 8)) return SolveTriangleUnblocked(triangle, diagonal, t, x);
  TileBuffer<T> buffer(x.rows * kWidth);
  for (int64_t left = 0; left < x.cols; left += kWidth) {
    const Matrix<T> strip = x.Columns({left, std::min(left + kWidth, x.cols)});
    const Matrix<T> rows = Matrix<T>::ColumnMajor(buffer.data(), strip.cols, strip.rows).Transposed();
    CopyMatrix(team, strip.Const(), rows);
    if (strip.cols == kWidth) {
      SolveTriangleByRows<kWidth>(triangle, diagonal, t, rows.data);
    } else {
      SolveTriangleUnblocked(triangle, diagonal, t, rows);
    }
    CopyMatrix(team, rows.Const(), strip);
  }
}

// Where to cut an axis longer than kLuLeafWidth in two, keeping the first part a whole number of leaves.
inline int64_t Halfway(int64_t size) { return RoundUp(size / 2, kLuLeafWidth); }

template <class T>
void SolveTriangleRecursively(Team& team, Triangle triangle, Diagonal diagonal, Matrix<const T> t, Matrix<T> x) {
  if (t.rows <= kUnblockedTriangleOrder) return SolveSmallTriangle(team, triangle, diagonal, t, x);
  if (!team.Proceed(kElementCost * x.size())) return;
  Interval first{0, Halfway(t.rows)};
  Interval second{first.end, t.rows};
  if (triangle == Triangle::kUpper) std::swap(first, second);
  SolveTriangleRecursively(team, triangle, diagonal, t.Block(first, first), x.Rows(first));
  Blas<T>::SubtractProduct(team, t.Block(second, first), x.Rows(first).Const(), x.Rows(second));
  SolveTriangleRecursively(team, triangle, diagonal, t.Block(second, second), x.Rows(second));
}

}  // namespace linalg::cpu
