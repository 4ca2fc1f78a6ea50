// Element-by-element work on matrices of any strides.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cpu/array/transposition.h"
#include "core/cpu/matrix.h"
#include "core/cpu/team.h"
#include "core/cpu/tuning.h"

namespace linalg::cpu {

// Calls body(rows, cols, team) for the blocks of a grid over a matrix that is not empty.
template <class Body>
void ForEachBlock(Team& team, int64_t rows, int64_t cols, int64_t height, int64_t width, double element_cost,
                  const Body& body) {
  const int64_t across = CeilDiv(cols, width);
  const double block_cost = element_cost * std::min(height, rows) * std::min(width, cols);
  team.Split(CeilDiv(rows, height) * across, 1, block_cost, [&](Interval blocks, Team& member) {
    for (int64_t block = blocks.begin; block < blocks.end; ++block) {
      const int64_t top = block / across * height;
      const int64_t left = block % across * width;
      body(Interval{top, std::min(top + height, rows)}, Interval{left, std::min(left + width, cols)}, member);
    }
  });
}

// Not inlined, since the compiler already makes a vector loop of it for unit strides and another for any.
template <class Out, class F, class... In>
[[gnu::noinline]] void TransformRows(const Matrix<Out> out, const F f, const Matrix<const In>... in) {
  for (int64_t i = 0; i < out.rows; ++i) {
    for (int64_t j = 0; j < out.cols; ++j) out(i, j) = f(in.Value(i, j)...);
  }
}

// out(i, j) = f(in(i, j)...), conjugating the inputs that ask for it.
template <class Out, class F, class... In>
void Transform(Team& team, Matrix<Out> out, const F& f, Matrix<const In>... in) {
  if (out.size() == 0) return;
  if (out.RunsDownColumns()) {
    out = out.Transposed();
    ((in = in.Transposed()), ...);
  }
  if (out.size() <= kTransposingBlockWidth * kTransposingBlockWidth) return TransformRows(out, f, in...);
  const bool transposing = ((in.RunsDownColumns() && in.row_stride != 0) || ...);
  const int64_t width = std::min(out.cols, transposing ? kTransposingBlockWidth : kBlockElements);
  ForEachBlock(team, out.rows, out.cols, kBlockElements / width, width, (1 + sizeof...(in)) * kElementCost,
               [&](Interval rows, Interval cols, Team& /*member*/) {
                 TransformRows(out.Block(rows, cols), f, in.Block(rows, cols)...);
               });
}

// From contiguous rows to contiguous columns. The inner loop follows the shorter side: lines along the longer one may
// lie a power of two apart, and few of those fit the cache together.
template <class T>
void CopyToOtherLayout(Team& team, Matrix<const T> from, Matrix<T> to) {
  const int64_t height = from.rows > from.cols ? kTransposingRows : kTransposingTileSide;
  ForEachBlock(team, from.rows, from.cols, kTransposingTileSide, kTransposingTileSide, 2 * kElementCost,
               [&](Interval rows, Interval cols, Team& /*member*/) {
                 for (int64_t top = rows.begin; top < rows.end; top += height) {
                   CopyRowsToColumns(from.Block({top, std::min(top + height, rows.end)}, cols), &to(top, cols.begin),
                                     to.col_stride);
                 }
               });
}

template <class T>
void CopyMatrix(Team& team, Matrix<const T> from, Matrix<T> to) {
  if constexpr (sizeof(T) >= sizeof(float)) {
    if (!from.conjugate && std::min(to.rows, to.cols) >= kTransposingRows) {
      if (from.col_stride == 1 && to.row_stride == 1) return CopyToOtherLayout(team, from, to);
      if (from.row_stride == 1 && to.col_stride == 1)
        return CopyToOtherLayout(team, from.Transposed(), to.Transposed());
    }
  }
  Transform(
      team, to, [](T x) { return x; }, from);
}

template <class T>
void Fill(Team& team, Matrix<T> to, T value) {
  Transform(team, to, [value] { return value; });
}

}  // namespace linalg::cpu
