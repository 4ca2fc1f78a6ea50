// One triangle of a square sparse matrix.
#pragma once

#include <algorithm>

#include "core/cpu/sparse_entries.h"
#include "core/ops/info.h"

namespace linalg::cpu {

template <class T>
struct SparseTriangle {
  Singularities Inspect(double tolerance) const {
    const Lines& rows = pattern.by_row;
    const bool unit = diagonal == Diagonal::kUnit;
    Singularities found{.symbolic_row = unit ? kNoIndex : pattern.missing_diagonal};
    for (int32_t row = 0; row < rows.count; ++row) {
      const Interval others = OffDiagonal(rows, row, triangle == Triangle::kLower);
      found.finite = found.finite && std::all_of(entries + others.begin, entries + others.end, IsFinite<T>);
      const int32_t pivot = unit ? kNoIndex : rows.DiagonalOf(row);
      if (pivot == kNoIndex) continue;
      found.finite = found.finite && IsFinite(entries[pivot]);
      if (found.numeric_row == kNoIndex && std::abs(entries[pivot]) <= tolerance) found.numeric_row = row;
    }
    return found;
  }

  // x = op(this)^-1 x, for a triangle that is not singular.
  void Solve(Transpose trans, T* x, int64_t stride = 1) const {
    const Lines& lines = pattern.RowsOf(trans != Transpose::kNone);
    const bool forward = (triangle == Triangle::kLower) == (trans == Transpose::kNone);
    const bool conjugate = trans == Transpose::kConjugateTranspose;
    for (int32_t step = 0; step < lines.count; ++step) {
      const int32_t row = forward ? step : lines.count - 1 - step;
      const Interval known = OffDiagonal(lines, row, forward);
      T& unknown = x[row * stride];
      unknown -= SparseDot<T>(lines, known.begin, known.end, entries, conjugate, x, stride);
      if (diagonal == Diagonal::kUnit) continue;
      unknown = Quotient(unknown, ConjugateIf(conjugate, entries[lines.EntryAt(lines.splits[row])]));
    }
  }

  static Interval OffDiagonal(const Lines& lines, int32_t line, bool before) {
    if (before) return {lines.starts[line], lines.splits[line]};
    return {lines.PastDiagonal(line), lines.starts[line + 1]};
  }

  const Pattern& pattern;
  const T* entries;
  Triangle triangle;
  Diagonal diagonal;
};

}  // namespace linalg::cpu
