// Substitution with a sparse triangle, as the Work of a dataflow: a sum for each element of x.
#pragma once

#include <cstdint>

#include "core/cuda/sparse/sparse_item.cuh"
#include "core/cuda/sparse_solve/schedule.cuh"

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
    int32_t outer;
    int32_t nearest;  // The position next to the diagonal.
    T* column;        // Of x.
  };

  __device__ int64_t ordinals() const { return substitution.compressed.count * columns; }

  __device__ Task Open(int64_t ordinal) const {
    const CompressedRows& compressed = substitution.compressed;
    const int32_t step = columns == 1 ? ordinal : ordinal / columns;
    const int64_t column = ordinal - step * columns;
    const int32_t outer = substitution.order[substitution.backwards ? compressed.count - 1 - step : step];
    const int32_t split = compressed.splits[outer];
    const int32_t bound = compressed.starts[substitution.forward ? outer : outer + 1];
    const T start = b(outer, column);
    const int32_t nearest = substitution.forward          ? split - 1
                            : substitution.whole_diagonal ? split + 1
                                                          : compressed.PastDiagonal(outer);
    return {substitution.forward ? split - bound : bound - nearest,
            start,
            Operand::Known(substitution.unit_diagonal ? T{} : entries[compressed.EntryAt(split)]),
            outer,
            nearest,
            &x(0, column)};
  }

  __device__ Term<Operand> TermOf(const Task& task, int32_t n) const {
    const int32_t position = substitution.forward ? task.nearest - n : task.nearest + n;
    const int32_t index = substitution.compressed.indices[position];
    return {Operand::Known(entries[substitution.compressed.EntryAt(position)]),
            Operand::At(task.column + index * x.row_stride)};
  }

  __device__ static const T* AddressOf(const T* where) { return where; }

  __device__ T Subtract(T sum, T left, T right) const {
    return SubtractProduct(sum, ConjugateIf(substitution.conjugate, left), right);
  }

  __device__ void Finish(const Task& task, T sum, bool nearby) {
    const T pivot = ConjugateIf(substitution.conjugate, task.pivot.value);
    const T unknown = substitution.unit_diagonal ? sum : Divide(sum, pivot);
    Publish(task.column + task.outer * x.row_stride, unknown, nearby);
    suspect |= !IsFinite(unknown);
    if (!substitution.unit_diagonal) suspect |= !IsFinite(pivot) || Magnitude(pivot) <= 2 * tolerance;
  }

  const SubstitutionPlan& substitution;
  Entries<T> entries;
  Matrix<const T> b;
  Matrix<T> x;
  int64_t columns;
  double tolerance = 0;
  // Some thread has it set if a pivot is within the tolerance or the triangle is not finite, since x then is not.
  bool suspect = false;
};

}  // namespace linalg::cuda
