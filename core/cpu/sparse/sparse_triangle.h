// One triangle of a square sparse matrix.
#pragma once

#include <algorithm>

#include "core/cpu/sparse/sparse_entries.h"
#include "core/ops/info.h"

namespace linalg::cpu {

template <class T>
struct SparseTriangle {
  Singularities Inspect(double tolerance) const {
    const CompressedRows& rows = pattern.by_row;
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
    const bool forward = (triangle == Triangle::kLower) == (trans == Transpose::kNone);
    const auto substitute = [&](const CompressedRows compressed, auto conjugate, auto x_stride) {
      for (int32_t step = 0; step < compressed.count; ++step) {
        const int32_t row = forward ? step : compressed.count - 1 - step;
        const Interval known = OffDiagonal(compressed, row, forward);
        T rest = x[row * x_stride];
        // The nearest unknown, which has only just been found, comes last.
        for (int64_t k = 0; k < known.size(); ++k) {
          const auto position = static_cast<int32_t>(forward ? known.begin + k : known.end - 1 - k);
          rest -= Times(ConjugateIf(conjugate, entries[compressed.EntryAt(position)]),
                        x[compressed.indices[position] * x_stride]);
        }
        x[row * x_stride] =
            diagonal == Diagonal::kUnit
                ? rest
                : Quotient(rest, ConjugateIf(conjugate, entries[compressed.EntryAt(compressed.splits[row])]));
      }
    };
    WithUsualCase(pattern.RowsOf(trans != Transpose::kNone), trans == Transpose::kConjugateTranspose, stride,
                  substitute);
  }

  static Interval OffDiagonal(const CompressedRows& compressed, int32_t outer, bool before) {
    if (before) return {compressed.starts[outer], compressed.splits[outer]};
    return {compressed.PastDiagonal(outer), compressed.starts[outer + 1]};
  }

  const Pattern& pattern;
  const T* entries;
  Triangle triangle;
  Diagonal diagonal;
};

}  // namespace linalg::cpu
