// Products of any size, cut into tiles that bound both working memory and the time between polls.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/cpu/array/transform.h"
#include "core/cpu/array/widen.h"
#include "core/cpu/products/eigen_gemv.h"
#include "core/cpu/products/packed_product.h"
#include "core/cpu/tile_buffer.h"

namespace linalg::cpu {

// A tile of an operand with contiguous rows or columns: where it lies if that will do,
// otherwise widened, conjugated or gathered.
template <class T>
class PlainOperand {
 public:
  PlainOperand(Team& team, Matrix<const T> tile) : buffer_(IsUsable(tile) ? 0 : tile.size()) {
    if constexpr (std::is_same_v<T, Wide<T>>) {
      matrix_ = tile;
      if (IsUsable(tile)) return;
    }
    const auto dense = Matrix<Wide<T>>::DenseLike(buffer_.data(), tile);
    const auto widen = [](T x) { return Widen(x); };
    Transform(team, dense, widen, tile);
    matrix_ = dense.Const();
  }

  Matrix<const Wide<T>> matrix() const { return matrix_; }

 private:
  static bool IsUsable(Matrix<const T> tile) {
    return std::is_same_v<T, Wide<T>> && !tile.conjugate && (tile.HasContiguousColumns() || tile.HasContiguousRows());
  }

  TileBuffer<Wide<T>> buffer_;
  Matrix<const Wide<T>> matrix_;
};

// Of an m x k by k x n product.
template <class T>
double ProductCost(double m, double n, double k) {
  return kTermFlops<T> * m * n * k + kElementCost * (m * k + k * n + m * n);
}

inline bool IsDirectProduct(double m, double n, double k) { return m * n * k <= kDirectProductTerms; }

template <class T>
Wide<T> RowTimesColumn(const Matrix<const T>& a, int64_t i, const Matrix<const T>& b, int64_t j) {
  Wide<T> sum = 0;
  for (int64_t p = 0; p < a.cols; ++p) sum += Times(Widen(a.Value(i, p)), Widen(b.Value(p, j)));
  return sum;
}

// Of about so many tiles along an axis. None is left with a single line, which would be summed in another order, so
// that the result would depend on the number of threads.
inline int64_t TileSide(int64_t size, int64_t tiles) {
  int64_t side = RoundUp(CeilDiv(size, tiles), kProductTileStep);
  while (side < size && size % side == 1) side += kProductTileStep;
  return side;
}

// Calls body(rows, cols, team) for the tiles of an m x n result, not empty, whose inner axis has length k.
template <class T, class Body>
void ForEachProductTile(Team& team, int64_t m, int64_t n, int64_t k, const Body& body) {
  const double cost = ProductCost<T>(m, n, k);
  const auto wanted = static_cast<int64_t>(std::clamp<double>(cost / kTaskCost, 1, team.size()));
  int64_t down = CeilDiv(m, kProductTileSide);
  int64_t across = CeilDiv(n, kProductTileSide);
  // A few tiles must come out even, or some threads would idle through the last round.
  while (down * across < 4 * wanted && down * across % wanted != 0) ++(m / down >= n / across ? down : across);
  if (down * across == 1) return body(Interval{0, m}, Interval{0, n}, team);
  ForEachBlock(team, m, n, TileSide(m, down), TileSide(n, across), cost / m / n, body);
}

// Calls body(a's columns, b's rows) for each pass of `depth` along the inner axis, while the call goes on.
template <class T, class Body>
void ForEachPass(Team& team, Matrix<const T> a, Matrix<const T> b, int64_t depth, const Body& body) {
  for (int64_t begin = 0; begin < a.cols; begin += depth) {
    const Interval inner{begin, std::min(begin + depth, a.cols)};
    if (!team.Proceed(ProductCost<T>(a.rows, b.cols, inner.size()))) return;
    const PlainOperand<T> left(team, a.Columns(inner));
    const PlainOperand<T> right(team, b.Rows(inner));
    body(left.matrix(), right.matrix());
  }
}

// c += alpha a b, for one tile. c has contiguous rows or columns.
template <class T>
void AddTileProduct(Team& team, Wide<T> alpha, Matrix<const T> a, Matrix<const T> b, Matrix<Wide<T>> c) {
  using Operand = Matrix<const Wide<T>>;
  if (c.cols > 1 && (c.rows == 1 || !c.HasContiguousColumns())) {
    return AddTileProduct(team, alpha, b.Transposed(), a.Transposed(), c.Transposed());
  }
  if (c.cols == 1) {
    return ForEachPass(team, a, b, kGemvTileElements / std::max(c.rows, kProductTileStep),
                       [&](Operand left, Operand right) { AddGemv(alpha, left, right, c); });
  }
  using Packed = PackedProduct<Wide<T>>;
  const int64_t depth = std::min(a.cols, kProductDepth);
  TileBuffer<Wide<T>> packed_a(Packed::PackedSize(Role::kVectors, std::min(c.rows, Packed::kCachedRows), depth));
  TileBuffer<Wide<T>> packed_b(Packed::PackedSize(Role::kScalars, c.cols, depth));
  ForEachPass(team, a, b, depth, [&](Operand left, Operand right) {
    Packed::Pack(Role::kScalars, right.Transposed(), packed_b.data());
    for (int64_t top = 0; top < c.rows; top += Packed::kCachedRows) {
      const Interval rows{top, std::min(top + Packed::kCachedRows, c.rows)};
      if (!team.Proceed(kTermFlops<T> * rows.size() * c.cols * left.cols)) return;
      Packed::Pack(Role::kVectors, left.Rows(rows), packed_a.data());
      Packed::Add(alpha, packed_a.data(), packed_b.data(), left.cols, c.Rows(rows));
    }
  });
}

}  // namespace linalg::cpu
