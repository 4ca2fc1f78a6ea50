// Patterns as callers describe them. sparse.proto has the formula of each format.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/view.h"

namespace linalg {

// Numbered as linalg.v1.SparseFormat.
enum class SparseFormat { kCoo = 1, kCooInterleaved, kCsr, kCsc, kEll, kBlockedEll, kBsr, kSlicedEll };

// For people, such as "Sliced ELL".
std::string_view NameOf(SparseFormat format);

constexpr bool HasBlocks(SparseFormat format) {
  return format == SparseFormat::kBsr || format == SparseFormat::kBlockedEll;
}
constexpr bool HasOffsets(SparseFormat format) {
  return format == SparseFormat::kCsr || format == SparseFormat::kCsc || format == SparseFormat::kBsr ||
         format == SparseFormat::kSlicedEll;
}

// Of a matrix's rows, its columns, and one item's stored values.
inline constexpr int64_t kMaxSparseSize = std::numeric_limits<int32_t>::max();

// In the ELL formats, whatever the index base.
inline constexpr int64_t kPaddingIndex = -1;

struct SparseLayout {
  bool operator==(const SparseLayout&) const = default;

  SparseFormat format = SparseFormat::kCsr;
  int64_t index_base = 0;
  int64_t block_rows = 0;     // Of BSR's and Blocked ELL's blocks, and of Sliced ELL's slices.
  int64_t block_columns = 0;  // 0 makes blocks square.
  Layout block_layout = Layout::kRowMajor;
};

// The same layout with both block sizes set: 1 where the format has none.
absl::StatusOr<SparseLayout> CheckedLayout(SparseLayout layout);

// `Array` is whatever holds an index array at that stage.
template <class Array>
struct DescribedPattern {
  // The same pattern with each array replaced by convert(name, array), which returns a StatusOr<Other>.
  template <class Other, class Convert>
  absl::StatusOr<DescribedPattern<Other>> Map(const Convert& convert) const {
    DescribedPattern<Other> other{layout, rows, columns};
    absl::Status status;
    const auto map = [&](std::string_view name, const std::optional<Array>& from, std::optional<Other>& to) {
      if (!from || !status.ok()) return;
      absl::StatusOr<Other> converted = convert(name, *from);
      status = converted.status();
      if (converted.ok()) to.emplace(*std::move(converted));
    };
    map("offsets", offsets, other.offsets);
    map("indices", indices, other.indices);
    map("row_indices", row_indices, other.row_indices);
    if (!status.ok()) return status;
    return other;
  }

  SparseLayout layout;
  int64_t rows = 0;
  int64_t columns = 0;
  std::optional<Array> offsets;
  std::optional<Array> indices;
  std::optional<Array> row_indices;
};

// Dense int32 or int64 elements in host memory.
struct IndexArray {
  int64_t operator[](int64_t i) const {
    return dtype == DType::kInt32 ? static_cast<const int32_t*>(data)[i] : static_cast<const int64_t*>(data)[i];
  }
  void Set(int64_t i, int64_t value) const {
    if (dtype == DType::kInt32) {
      static_cast<int32_t*>(data)[i] = static_cast<int32_t>(value);
    } else {
      static_cast<int64_t*>(data)[i] = value;
    }
  }

  DType dtype = DType::kInt32;
  int64_t size = 0;
  void* data = nullptr;
};

using PatternArrays = DescribedPattern<IndexArray>;

// How many values an item stores. Checks all that can be checked without reading the arrays, whose data may be null.
absl::StatusOr<int64_t> StoredValues(const PatternArrays& pattern);

// How many blocks of `block` cover `size`.
constexpr int64_t BlockCount(int64_t size, int64_t block) { return (size + block - 1) / block; }

}  // namespace linalg
