// Substitution with a sparse triangle, as the Work of a dataflow: a sum for each element of x.
#pragma once

#include <cstdint>

#include "core/cuda/sparse_solve/schedule.cuh"
#include "core/cuda/sparse/sparse_item.cuh"

namespace linalg::cuda {

// Unless the diagonal is taken as ones, all of it is in the pattern.
template <class T>
struct SparseSubstitution {
  using Operand = Awaited<T, const T*>;
  static constexpr bool kAwaitsAll = false;

  struct Task {
    int32_t length;
    T start;
    Operand pivot;
    int32_t line;
    int32_t nearest;  // The place next to the diagonal.
    T* column;        // Of x.
  };

  __device__ int64_t turns() const { return sweep.lines.count * columns; }

  __device__ Task Open(int64_t turn) const {
    const Lines& lines = sweep.lines;
    const int32_t step = columns == 1 ? turn : turn / columns;
    const int64_t column = turn - step * columns;
    const int32_t line = sweep.order[sweep.backwards ? lines.count - 1 - step : step];
    const int32_t split = lines.splits[line];
    const int32_t bound = lines.starts[sweep.forward ? line : line + 1];
    const T start = b(line, column);
    const int32_t nearest = sweep.forward ? split - 1 : sweep.whole_diagonal ? split + 1 : lines.PastDiagonal(line);
    return {sweep.forward ? split - bound : bound - nearest,
            start,
            Operand::Known(sweep.unit_diagonal ? T{} : entries[lines.EntryAt(split)]),
            line,
            nearest,
            &x(0, column)};
  }

  __device__ Term<Operand> TermOf(const Task& task, int32_t n) const {
    const int32_t place = sweep.forward ? task.nearest - n : task.nearest + n;
    const int32_t index = sweep.lines.indices[place];
    return {Operand::Known(entries[sweep.lines.EntryAt(place)]), Operand::At(task.column + index * x.row_stride)};
  }

  __device__ static const T* AddressOf(const T* where) { return where; }

  __device__ T Subtract(T sum, T left, T right) const {
    return SubtractProduct(sum, ConjugateIf(sweep.conjugate, left), right);
  }

  __device__ void Finish(const Task& task, T sum, bool nearby) {
    const T pivot = ConjugateIf(sweep.conjugate, task.pivot.value);
    const T unknown = sweep.unit_diagonal ? sum : Divide(sum, pivot);
    Publish(task.column + task.line * x.row_stride, unknown, nearby);
    suspect |= !IsFinite(unknown);
    if (!sweep.unit_diagonal) suspect |= !IsFinite(pivot) || Magnitude(pivot) <= 2 * tolerance;
  }

  const Sweep& sweep;
  Entries<T> entries;
  Matrix<const T> b;
  Matrix<T> x;
  int64_t columns;
  double tolerance = 0;
  // Some thread has it set if a pivot is within the tolerance or the triangle is not finite, since x then is not.
  bool suspect = false;
};

}  // namespace linalg::cuda
