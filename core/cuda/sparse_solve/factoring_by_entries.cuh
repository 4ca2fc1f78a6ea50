// ILU(0) and IC(0), as the Work of a dataflow. Each entry (i, j) is one sum, over the indices k that the start of row i
// of L shares with column j of U, or of L^H. Nothing is written twice, and a dense row is shared out like any other.
#pragma once

#include <cstdint>

#include "core/cuda/sparse_solve/incomplete_factors.cuh"

namespace linalg::cuda {

template <class T>
struct FactoringByEntries : IncompleteFactors<T> {
  using Base = IncompleteFactors<T>;
  using Base::cholesky, Base::factors, Base::matrix, Base::pattern;
  using Operand = typename Base::Operand;
  static constexpr bool kAwaitsAll = true;

  // The shorter of the two parts is walked, and its indices are looked up in the other.
  struct Task {
    int32_t length;
    T start;
    Operand pivot;
    int32_t entry, row, column;
    bool walks_row;
    int32_t walked_last, searched_first, searched_last;  // Places.
    int32_t least_index, greatest_index;                 // Of the searched part.
  };

  __device__ int64_t ordinals() const { return pattern.entries; }

  __device__ Task Open(int64_t ordinal) const {
    const CompressedRows& rows = pattern.by_row;
    Task task = {};
    task.row = pattern.factoring.rows[ordinal];
    task.entry = pattern.factoring.EntryAt(ordinal, task.row);
    const int32_t row_begin = rows.starts[task.row];
    const int32_t row_end = min(task.entry, rows.splits[task.row]);
    task.column = rows.indices[task.entry];
    if (cholesky && task.column > task.row) return task;

    task.start = matrix[task.entry];
    const int32_t column_begin = columns().starts[task.column];
    const int32_t column_end = columns().splits[task.column];
    if (task.column < task.row) task.pivot = Base::PivotOf(task.column);
    task.walks_row = row_end - row_begin <= column_end - column_begin;
    task.length = min(row_end - row_begin, column_end - column_begin);
    if (task.length == 0) return task;
    task.walked_last = (task.walks_row ? row_end : column_end) - 1;
    task.searched_first = task.walks_row ? column_begin : row_begin;
    task.searched_last = (task.walks_row ? column_end : row_end) - 1;
    task.least_index = LinesOf(!task.walks_row).indices[task.searched_first];
    task.greatest_index = LinesOf(!task.walks_row).indices[task.searched_last];
    return task;
  }

  __device__ Term<Operand> TermOf(const Task& task, int32_t n) const {
    const int32_t walked = task.walked_last - n;
    const int32_t index = LinesOf(task.walks_row).indices[walked];
    if (index < task.least_index || index > task.greatest_index) return {};
    // Indices rise by at least one a position, which in a dense part leaves nothing to search.
    const int32_t span = task.searched_last - task.searched_first;
    const int32_t first = task.searched_last - min(span, task.greatest_index - index);
    const int32_t last = task.searched_first + min(span, index - task.least_index);
    const bool dense = task.greatest_index - task.least_index == span;
    const int32_t found = dense ? first : LinesOf(!task.walks_row).Find(index, first, last + 1);
    if (found == kNoIndex) return {};
    return {Operand::At(task.walks_row ? walked : found),
            Operand::At(columns().EntryAt(task.walks_row ? found : walked))};
  }

  __device__ const T* AddressOf(int32_t entry) const { return factors + entry; }

  __device__ T Subtract(T sum, T left, T right) const {
    return SubtractProduct(sum, left, ConjugateIf(cholesky, right));
  }

  __device__ void Finish(const Task& task, T sum, bool nearby) {
    if (task.column < task.row) sum = Divide(sum, task.pivot.value);
    if (task.column == task.row) sum = Base::JudgePivot(task.row, sum);
    Base::Finish(task.entry, sum, nearby);
  }

  __device__ const CompressedRows& columns() const { return pattern.RowsOf(!cholesky); }
  __device__ const CompressedRows& LinesOf(bool row) const { return row ? pattern.by_row : columns(); }
};

}  // namespace linalg::cuda
