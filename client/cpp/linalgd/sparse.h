// Sparse matrices: a batch of values over one pattern. linalg/v1/sparse.proto has the formula of each format.
#pragma once

#include <memory>
#include <span>

#include "core/sparse/format.h"
#include "linalgd/arguments.h"

namespace linalgd {

using linalg::SparseFormat;
using linalg::SparseLayout;

// int32_t or int64_t, each as it likes, in the caller's memory. They are read in row-major order whatever their shapes.
struct IndexArrays {
  Input offsets;      // For CSR, CSC, BSR and Sliced ELL.
  Input indices;      // For every format.
  Input row_indices;  // For COO.
};

// Where a matrix has entries. It copies its arrays, never changes, and is thread-safe and cheap to copy.
//
// A daemon analyses it when a call first brings it there, and again if that analysis is lost; other calls send values
// only. Copies share the analyses, and the last of them to go releases them.
class SparsePattern {
 public:
  // Holds nothing.
  SparsePattern() = default;
  SparsePattern(const SparseLayout& layout, int64_t rows, int64_t columns, const IndexArrays& arrays);

  // CSR or CSC, with the entries in the order that they have once `matrix` is compressed.
  template <internal::EigenSparse T>
  SparsePattern(const T& matrix) {
    internal::WithCompressed(matrix, [&](const auto& compressed) { *this = OfCompressed(compressed); });
  }

  // Any mistake in its description, which a call would report too. With one, it has no rows, columns or arrays.
  const absl::Status& status() const;

  const SparseLayout& layout() const;
  int64_t rows() const;
  int64_t columns() const;
  // The length of an item's values, padding included.
  int64_t stored_values() const;
  // Empty where the format has none. They last as long as the pattern.
  std::span<const int32_t> offsets() const;
  std::span<const int32_t> indices() const;
  std::span<const int32_t> row_indices() const;

  // The same entries, sorted and distinct, in another format. Blocks are filled up. SparseRepack converts values.
  absl::StatusOr<SparsePattern> Converted(const SparseLayout& layout) const;

 private:
  friend class Input;

  template <class T>
  static SparsePattern OfCompressed(const T& matrix) {
    const linalg::Range stored = internal::StoredRange(matrix);
    std::vector<int64_t> offsets(matrix.outerSize() + 1, stored.size());
    for (int64_t i = 0; i < matrix.outerSize(); ++i) offsets[i] = i > 0 ? matrix.outerIndexPtr()[i] - stored.begin : 0;
    const auto* inner = matrix.innerIndexPtr();
    const std::vector<int64_t> indices(inner + stored.begin, inner + stored.end);
    return {{.format = T::IsRowMajor ? SparseFormat::kCsr : SparseFormat::kCsc},
            matrix.rows(),
            matrix.cols(),
            {.offsets = offsets, .indices = indices}};
  }

  const internal::PatternState& state() const;

  std::shared_ptr<const internal::PatternState> state_;
};

// What sparse operations take: an Eigen sparse matrix, or {pattern, values}.
struct SparseMatrix {
  // Holds nothing.
  SparseMatrix() = default;
  SparseMatrix(SparsePattern its_pattern, Input its_values)
      : pattern(std::move(its_pattern)), values(std::move(its_values)) {}

  // Makes a new pattern. The values of a compressed matrix or map stay where they are, as an Input's do; those of any
  // other, of an expression and of a temporary are copied now.
  template <class T, class Plain = std::remove_cvref_t<T>>
  requires internal::EigenSparse<Plain>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained.
  SparseMatrix(T&& matrix) {
    constexpr bool kIsTemporary = !std::is_reference_v<T> && std::same_as<Plain, typename Plain::PlainObject>;
    internal::WithCompressed(matrix, [&](const auto& compressed) {
      pattern = compressed;
      const linalg::Range range = internal::StoredRange(compressed);
      const std::span stored(compressed.valuePtr() + range.begin, range.size());
      const bool lasts = !kIsTemporary && static_cast<const void*>(&compressed) == &matrix;
      values = lasts ? Input(stored) : Input(std::vector(stored.begin(), stored.end()));
    });
  }

  SparsePattern pattern;
  Input values;  // (..., pattern.stored_values()), in the pattern's own order.
};

}  // namespace linalgd
