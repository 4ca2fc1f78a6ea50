#include "core/sparse/format.h"

#include <array>

#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::Status CheckSize(std::string_view name, int64_t size, int64_t least) {
  if (size < least) return Error(Reason::kInvalidParameter, "{} must be at least {}, but is {}", name, least, size);
  if (size > kMaxSparseSize) return Error(Reason::kTooLarge, "{} must be less than 2^31, but is {}", name, size);
  return absl::OkStatus();
}

absl::Status NotFor(SparseFormat format, std::string_view field) {
  return Error(Reason::kInvalidParameter, "{} has no {}, but this pattern does", NameOf(format), field);
}

absl::Status CheckArray(SparseFormat format, std::string_view name, const std::optional<IndexArray>& array,
                        bool needed) {
  if (!needed) return array ? NotFor(format, name) : absl::OkStatus();
  if (!array) return Error(Reason::kInvalidParameter, "{} needs {}, but this pattern has none", NameOf(format), name);
  if (array->dtype == DType::kInt32 || array->dtype == DType::kInt64) return absl::OkStatus();
  return Error(Reason::kUnsupportedDtype, "{} must be int32 or int64, but is {}", name, NameOf(array->dtype));
}

absl::Status CheckMultiple(const IndexArray& indices, int64_t unit, std::string_view of) {
  if (unit == 0 ? indices.size == 0 : indices.size % unit == 0) return absl::OkStatus();
  return Error(Reason::kShapeMismatch, "indices needs equally many entries for each of {} {}, but has {}", unit, of,
               indices.size);
}

absl::Status CheckOffsetCount(const IndexArray& offsets, int64_t compressed, std::string_view of) {
  if (offsets.size == compressed + 1) return absl::OkStatus();
  return Error(Reason::kShapeMismatch, "offsets needs {} entries for {} {}, but has {}", compressed + 1, compressed, of,
               offsets.size);
}

absl::Status CheckLengths(const PatternArrays& pattern, const SparseLayout& layout) {
  const IndexArray& indices = *pattern.indices;
  const int64_t block_rows = BlockCount(pattern.rows, layout.block_rows);
  switch (layout.format) {
    case SparseFormat::kCoo:
      if (pattern.row_indices->size == indices.size) return absl::OkStatus();
      return Error(Reason::kShapeMismatch, "row_indices needs {} entries to match indices, but has {}", indices.size,
                   pattern.row_indices->size);
    case SparseFormat::kCooInterleaved:
      if (indices.size % 2 == 0) return absl::OkStatus();
      return Error(Reason::kShapeMismatch, "indices needs pairs of a row and a column, but has {} entries",
                   indices.size);
    case SparseFormat::kCsr:
      return CheckOffsetCount(*pattern.offsets, pattern.rows, "rows");
    case SparseFormat::kCsc:
      return CheckOffsetCount(*pattern.offsets, pattern.columns, "columns");
    case SparseFormat::kEll:
      return CheckMultiple(indices, pattern.rows, "rows");
    case SparseFormat::kBlockedEll:
      return CheckMultiple(indices, block_rows, "block rows");
    case SparseFormat::kBsr:
      return CheckOffsetCount(*pattern.offsets, block_rows, "block rows");
    case SparseFormat::kSlicedEll:
      return CheckOffsetCount(*pattern.offsets, block_rows, "slices");
  }
  return absl::OkStatus();
}

}  // namespace

std::string_view NameOf(SparseFormat format) {
  static constexpr std::array kNames = {"COO", "interleaved COO", "CSR", "CSC",
                                        "ELL", "Blocked ELL",     "BSR", "Sliced ELL"};
  return kNames.at(static_cast<size_t>(format) - 1);
}

absl::StatusOr<SparseLayout> CheckedLayout(SparseLayout layout) {
  const SparseFormat format = layout.format;
  if (format < SparseFormat::kCoo || format > SparseFormat::kSlicedEll) {
    return Error(Reason::kInvalidParameter, "layout.format is required, but is missing");
  }
  if (layout.index_base != 0 && layout.index_base != 1) {
    return Error(Reason::kInvalidParameter, "index_base must be 0 or 1, but is {}", layout.index_base);
  }
  if (format != SparseFormat::kBsr && layout.block_layout != Layout::kRowMajor) return NotFor(format, "block_layout");
  if (!HasBlocks(format)) {
    if (layout.block_columns != 0) return NotFor(format, "block_columns");
    layout.block_columns = 1;
    if (format != SparseFormat::kSlicedEll) {
      if (layout.block_rows != 0) return NotFor(format, "block_rows");
      layout.block_rows = 1;
    }
  }
  if (layout.block_columns == 0) layout.block_columns = layout.block_rows;
  LINALG_RETURN_IF_ERROR(CheckSize("block_rows", layout.block_rows, 1));
  LINALG_RETURN_IF_ERROR(CheckSize("block_columns", layout.block_columns, 1));
  return layout;
}

absl::StatusOr<int64_t> StoredValues(const PatternArrays& pattern) {
  LINALG_ASSIGN_OR_RETURN(const SparseLayout layout, CheckedLayout(pattern.layout));
  const SparseFormat format = layout.format;
  LINALG_RETURN_IF_ERROR(CheckSize("rows", pattern.rows, 0));
  LINALG_RETURN_IF_ERROR(CheckSize("columns", pattern.columns, 0));
  LINALG_RETURN_IF_ERROR(CheckArray(format, "offsets", pattern.offsets, HasOffsets(format)));
  LINALG_RETURN_IF_ERROR(CheckArray(format, "indices", pattern.indices, true));
  LINALG_RETURN_IF_ERROR(CheckArray(format, "row_indices", pattern.row_indices, format == SparseFormat::kCoo));
  LINALG_RETURN_IF_ERROR(CheckLengths(pattern, layout));

  double stored = static_cast<double>(pattern.indices->size);
  if (format == SparseFormat::kCooInterleaved) stored /= 2;
  if (HasBlocks(format)) stored *= static_cast<double>(layout.block_rows * layout.block_columns);
  if (stored <= kMaxSparseSize) return static_cast<int64_t>(stored);
  return Error(Reason::kTooLarge, "an item must store fewer than 2^31 values, but this stores {:.0f}", stored);
}

}  // namespace linalg
