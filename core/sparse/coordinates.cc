#include "core/sparse/coordinates.h"

#include "core/tensor/error.h"

namespace linalg {
namespace {

// Reads a pattern whose lengths are checked.
class FormatReader {
 public:
  FormatReader(const PatternArrays& pattern, const SparseLayout& layout, int64_t stored)
      : pattern_(pattern), layout_(layout), indices_(*pattern.indices), coordinates_(stored) {}

  absl::StatusOr<std::vector<Coordinate>> Read() && {
    if (pattern_.offsets) LINALG_RETURN_IF_ERROR(CheckOffsets());
    LINALG_RETURN_IF_ERROR(CheckIndices());
    switch (layout_.format) {
      case SparseFormat::kCoo:
        for (int64_t p = 0; p < indices_.size; ++p) Put(p, (*pattern_.row_indices)[p] - base(), Index(p));
        break;
      case SparseFormat::kCooInterleaved:
        for (int64_t p = 0; p < indices_.size / 2; ++p) Put(p, Index(2 * p), Index(2 * p + 1));
        break;
      case SparseFormat::kCsr:
        ForEachInLines([&](int64_t row, int64_t p) { Put(p, row, Index(p)); });
        break;
      case SparseFormat::kCsc:
        ForEachInLines([&](int64_t column, int64_t p) { Put(p, Index(p), column); });
        break;
      case SparseFormat::kEll:
        for (int64_t p = 0; p < indices_.size; ++p) Put(p, p % pattern_.rows, Index(p));
        break;
      case SparseFormat::kBlockedEll:
        ReadBlockedEll();
        break;
      case SparseFormat::kBsr:
        ReadBsr();
        break;
      case SparseFormat::kSlicedEll:
        ForEachInLines(
            [&](int64_t slice, int64_t p) { Put(p, slice * layout_.block_rows + p % layout_.block_rows, Index(p)); });
        break;
    }
    return std::move(coordinates_);
  }

 private:
  int64_t base() const { return layout_.index_base; }
  // Negative for padding.
  int64_t Index(int64_t p) const { return indices_[p] - base(); }

  absl::Status CheckOffsets() const {
    const IndexArray& offsets = *pattern_.offsets;
    if (offsets[0] != base()) {
      return Error(Reason::kIndexOutOfRange, "offsets must start at the index base, {}, but offsets[0] is {}", base(),
                   offsets[0]);
    }
    for (int64_t i = 1; i < offsets.size; ++i) {
      if (offsets[i] < offsets[i - 1]) {
        return Error(Reason::kIndexOutOfRange, "offsets must not fall, but offsets[{}] is {} after {}", i, offsets[i],
                     offsets[i - 1]);
      }
      if (layout_.format == SparseFormat::kSlicedEll && (offsets[i] - offsets[i - 1]) % layout_.block_rows != 0) {
        return Error(Reason::kIndexOutOfRange,
                     "offsets must rise by multiples of the slices' {} rows, but offsets[{}] is {} after {}",
                     layout_.block_rows, i, offsets[i], offsets[i - 1]);
      }
    }
    const int64_t last = offsets.size - 1;
    if (offsets[last] == indices_.size + base()) return absl::OkStatus();
    return Error(Reason::kShapeMismatch, "offsets must end at {} for {} indices, but offsets[{}] is {}",
                 indices_.size + base(), indices_.size, last, offsets[last]);
  }

  // Elements first, first + step, ... of `array` each name one of `count` things of the kind `what`.
  absl::Status CheckRange(std::string_view name, const IndexArray& array, int64_t first, int64_t step, int64_t count,
                          std::string_view what) const {
    const SparseFormat format = layout_.format;
    const bool pads =
        format == SparseFormat::kEll || format == SparseFormat::kBlockedEll || format == SparseFormat::kSlicedEll;
    for (int64_t p = first; p < array.size; p += step) {
      const int64_t index = array[p];
      if ((index >= base() && index < count + base()) || (pads && index == kPaddingIndex)) continue;
      return Error(Reason::kIndexOutOfRange, "the matrix has {} {}, counted from {}{}, but {}[{}] is {}", count, what,
                   base(), pads ? ", and padding is -1" : "", name, p, index);
    }
    return absl::OkStatus();
  }

  absl::Status CheckIndices() const {
    if (pattern_.row_indices) {
      LINALG_RETURN_IF_ERROR(CheckRange("row_indices", *pattern_.row_indices, 0, 1, pattern_.rows, "rows"));
    }
    if (layout_.format == SparseFormat::kCsc) return CheckRange("indices", indices_, 0, 1, pattern_.rows, "rows");
    if (layout_.format == SparseFormat::kCooInterleaved) {
      LINALG_RETURN_IF_ERROR(CheckRange("indices", indices_, 0, 2, pattern_.rows, "rows"));
      return CheckRange("indices", indices_, 1, 2, pattern_.columns, "columns");
    }
    return CheckRange("indices", indices_, 0, 1, BlockCount(pattern_.columns, layout_.block_columns),
                      HasBlocks(layout_.format) ? "block columns" : "columns");
  }

  // Calls visit(row, p) for each index p, with the row that the offsets put it in.
  template <class Visit>
  void ForEachInLines(const Visit& visit) const {
    const IndexArray& offsets = *pattern_.offsets;
    for (int64_t outer = 0; outer + 1 < offsets.size; ++outer) {
      const int64_t end = offsets[outer + 1] - base();
      for (int64_t p = offsets[outer] - base(); p < end; ++p) visit(outer, p);
    }
  }

  // What lies outside the matrix is padding.
  void Put(int64_t position, int64_t row, int64_t column) {
    if (row >= pattern_.rows || column < 0 || column >= pattern_.columns) return;
    coordinates_[position] = {static_cast<int32_t>(row), static_cast<int32_t>(column)};
  }

  // Element (i, j) of block number `block` is stored at first + i * row_step + j * column_step.
  void PutBlock(int64_t block_row, int64_t block, int64_t first, int64_t row_step, int64_t column_step) {
    const int64_t block_column = Index(block);
    if (block_column < 0) return;
    for (int64_t i = 0; i < layout_.block_rows; ++i) {
      for (int64_t j = 0; j < layout_.block_columns; ++j) {
        Put(first + i * row_step + j * column_step, block_row * layout_.block_rows + i,
            block_column * layout_.block_columns + j);
      }
    }
  }

  void ReadBsr() {
    const int64_t r = layout_.block_rows;
    const int64_t c = layout_.block_columns;
    const bool by_rows = layout_.block_layout == Layout::kRowMajor;
    ForEachInLines([&](int64_t block_row, int64_t block) {
      PutBlock(block_row, block, block * r * c, by_rows ? c : 1, by_rows ? 1 : r);
    });
  }

  void ReadBlockedEll() {
    if (indices_.size == 0) return;
    const int64_t r = layout_.block_rows;
    const int64_t c = layout_.block_columns;
    const int64_t width = indices_.size / BlockCount(pattern_.rows, r);
    for (int64_t block = 0; block < indices_.size; ++block) {
      const int64_t block_row = block / width;
      PutBlock(block_row, block, (block_row * r * width + block % width) * c, width * c, 1);
    }
  }

  const PatternArrays& pattern_;
  const SparseLayout& layout_;
  const IndexArray& indices_;
  std::vector<Coordinate> coordinates_;
};

}  // namespace

absl::StatusOr<std::vector<Coordinate>> CoordinatesOf(const PatternArrays& pattern) {
  LINALG_ASSIGN_OR_RETURN(const int64_t stored, StoredValues(pattern));
  LINALG_ASSIGN_OR_RETURN(const SparseLayout layout, CheckedLayout(pattern.layout));
  return FormatReader(pattern, layout, stored).Read();
}

}  // namespace linalg
