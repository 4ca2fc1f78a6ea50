// Element-by-element work on matrices of any strides.
#pragma once

#include <algorithm>
#include <cstdint>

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

template <class T>
void CopyMatrix(Team& team, Matrix<const T> from, Matrix<T> to) {
  Transform(
      team, to, [](T x) { return x; }, from);
}

template <class T>
void Fill(Team& team, Matrix<T> to, T value) {
  Transform(team, to, [value] { return value; });
}

}  // namespace linalg::cpu
