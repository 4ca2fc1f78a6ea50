// Substitution that divides by every diagonal entry and skips no zero, so that extreme values work and NaN spreads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cpu/tiled_product.h"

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

// Column-major right-hand sides pass through a row-major buffer, in which the loops above run in vectors.
template <class T>
void SolveSmallTriangle(Team& team, Triangle triangle, Diagonal diagonal, Matrix<const T> t, Matrix<T> x) {
  constexpr int64_t kWidth = 64;
  if (x.HasContiguousRows() || x.cols < 8) return SolveTriangleUnblocked(triangle, diagonal, t, x);
  TileBuffer<T> buffer(x.rows * kWidth);
  for (int64_t left = 0; left < x.cols; left += kWidth) {
    const Matrix<T> strip = x.Columns({left, std::min(left + kWidth, x.cols)});
    const Matrix<T> rows = Matrix<T>::ColumnMajor(buffer.data(), strip.cols, strip.rows).Transposed();
    CopyMatrix(team, strip.Const(), rows);
    SolveTriangleUnblocked(triangle, diagonal, t, rows);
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
  SubtractProduct(team, t.Block(second, first), x.Rows(first).Const(), x.Rows(second));
  SolveTriangleRecursively(team, triangle, diagonal, t.Block(second, second), x.Rows(second));
}

// x = inverse(t) x, reading only that triangle of t. x has contiguous rows or columns.
template <class T>
void SolveTriangle(Team& team, Triangle triangle, Diagonal diagonal, Matrix<const T> t, Matrix<T> x) {
  if (x.size() == 0) return;
  // Threads take right-hand sides if there are enough, and otherwise share the products.
  const int64_t strips = RoundUp(CeilDiv(x.cols, kProductTileSide), team.size());
  const int64_t width = RoundUp(CeilDiv(x.cols, strips), kProductTileStep);
  const double column_cost = (kTermFlops<T> / 2 * t.rows + 4 * kElementCost) * t.rows;
  team.Split(x.cols, width, column_cost, [&](Interval cols, Team& member) {
    SolveTriangleRecursively(member, triangle, diagonal, t, x.Columns(cols));
  });
}

}  // namespace linalg::cpu
