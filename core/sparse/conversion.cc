#include "core/sparse/conversion.h"

#include <algorithm>
#include <vector>

#include "core/tensor/error.h"

namespace linalg {
namespace {

// The rows of blocks that a pattern touches.
class BlockRows {
 public:
  BlockRows(const CompressedRows& rows, int64_t height, int64_t width) {
    starts_.reserve(BlockCount(rows.count, height) + 1);
    indices_.reserve(rows.starts[rows.count]);
    starts_.push_back(0);
    for (int64_t first = 0; first < rows.count; first += height) {
      const int32_t end = rows.starts[std::min<int64_t>(first + height, rows.count)];
      for (int32_t entry = rows.starts[first]; entry < end; ++entry) {
        indices_.push_back(static_cast<int32_t>(rows.indices[entry] / width));
      }
      const auto begin = indices_.begin() + starts_.back();
      std::sort(begin, indices_.end());
      indices_.erase(std::unique(begin, indices_.end()), indices_.end());
      starts_.push_back(static_cast<int32_t>(indices_.size()));
    }
  }

  CompressedRows compressed() const {
    return {static_cast<int32_t>(starts_.size() - 1), starts_.data(), indices_.data()};
  }

 private:
  std::vector<int32_t> starts_;
  std::vector<int32_t> indices_;
};

// Writes the rows that a format is made of: its rows, its columns or its block rows.
class FormatWriter {
 public:
  FormatWriter(const CompressedRows& compressed, const SparseLayout& layout, const ConversionTarget& target,
               PatternArrays& pattern)
      : compressed_(compressed), layout_(layout), target_(target), pattern_(pattern) {}

  // Sets the arrays' types and sizes.
  void Measure() const {
    const SparseFormat format = layout_.format;
    int64_t size = compressed_.starts[compressed_.count];
    int64_t offsets = int64_t{compressed_.count} + 1;
    if (format == SparseFormat::kCooInterleaved) size *= 2;
    if (format == SparseFormat::kEll || format == SparseFormat::kBlockedEll) {
      size = Width(0, compressed_.count) * compressed_.count;
    }
    if (format == SparseFormat::kSlicedEll) {
      const int64_t height = layout_.block_rows;
      size = 0;
      for (int64_t first = 0; first < compressed_.count; first += height) size += Width(first, height) * height;
      offsets = BlockCount(compressed_.count, height) + 1;
    }
    pattern_.indices = {target_.index_dtype, size};
    if (format == SparseFormat::kCoo) pattern_.row_indices = pattern_.indices;
    if (HasOffsets(format)) pattern_.offsets = {target_.offset_dtype, offsets};
  }

  void Write() const {
    const IndexArray& indices = *pattern_.indices;
    switch (layout_.format) {
      case SparseFormat::kCoo:
        ForEachPosition([&](int32_t outer, int32_t position) {
          pattern_.row_indices->Set(position, outer + base());
          indices.Set(position, IndexAt(position));
        });
        break;
      case SparseFormat::kCooInterleaved:
        ForEachPosition([&](int32_t outer, int32_t position) {
          indices.Set(2 * int64_t{position}, outer + base());
          indices.Set(2 * int64_t{position} + 1, IndexAt(position));
        });
        break;
      case SparseFormat::kCsr:
      case SparseFormat::kCsc:
      case SparseFormat::kBsr:
        for (int64_t outer = 0; outer <= compressed_.count; ++outer)
          pattern_.offsets->Set(outer, compressed_.starts[outer] + base());
        for (int32_t position = 0; position < indices.size; ++position) indices.Set(position, IndexAt(position));
        break;
      case SparseFormat::kEll:
        WriteSlice(0, compressed_.count, 0);
        break;
      case SparseFormat::kBlockedEll:
        for (int64_t p = 0, width = Width(0, compressed_.count); p < indices.size; ++p) {
          indices.Set(p, IndexInSlot(p / width, p % width));
        }
        break;
      case SparseFormat::kSlicedEll:
        WriteSlices();
        break;
    }
  }

 private:
  int64_t base() const { return layout_.index_base; }
  int64_t IndexAt(int64_t position) const { return compressed_.indices[position] + base(); }
  int64_t Length(int64_t outer) const {
    return outer < compressed_.count ? compressed_.starts[outer + 1] - compressed_.starts[outer] : 0;
  }

  int64_t IndexInSlot(int64_t outer, int64_t slot) const {
    return slot < Length(outer) ? IndexAt(compressed_.starts[outer] + slot) : kPaddingIndex;
  }

  // The longest of so many rows from `first`.
  int64_t Width(int64_t first, int64_t height) const {
    int64_t width = 0;
    for (int64_t outer = first; outer < std::min<int64_t>(first + height, compressed_.count); ++outer) {
      width = std::max(width, Length(outer));
    }
    return width;
  }

  template <class Visit>
  void ForEachPosition(const Visit& visit) const {
    for (int32_t outer = 0; outer < compressed_.count; ++outer) {
      for (int32_t position = compressed_.starts[outer]; position < compressed_.starts[outer + 1]; ++position)
        visit(outer, position);
    }
  }

  // Returns where the slice ends.
  int64_t WriteSlice(int64_t first, int64_t height, int64_t position) const {
    for (int64_t slot = 0, width = Width(first, height); slot < width; ++slot) {
      for (int64_t i = 0; i < height; ++i) pattern_.indices->Set(position++, IndexInSlot(first + i, slot));
    }
    return position;
  }

  void WriteSlices() const {
    int64_t position = 0;
    for (int64_t slice = 0; slice < pattern_.offsets->size; ++slice) {
      pattern_.offsets->Set(slice, position + base());
      position = WriteSlice(slice * layout_.block_rows, layout_.block_rows, position);
    }
  }

  CompressedRows compressed_;
  const SparseLayout& layout_;
  const ConversionTarget& target_;
  PatternArrays& pattern_;
};

}  // namespace

int64_t ConversionBytes(const PatternInfo& info) {
  return (int64_t{info.entries} + info.rows + 1) * SizeOf(DType::kInt32);
}

absl::StatusOr<PatternArrays> Convert(const Pattern& source, const ConversionTarget& target, ArrayAllocator allocate) {
  LINALG_ASSIGN_OR_RETURN(const SparseLayout layout, CheckedLayout(target.layout));
  std::optional<BlockRows> blocks;
  if (HasBlocks(layout.format)) blocks.emplace(source.by_row, layout.block_rows, layout.block_columns);
  PatternArrays pattern{target.layout, source.rows, source.columns};
  const FormatWriter writer(blocks ? blocks->compressed() : source.RowsOf(layout.format == SparseFormat::kCsc), layout,
                            target, pattern);
  writer.Measure();
  LINALG_RETURN_IF_ERROR(StoredValues(pattern).status());
  if (pattern.offsets && target.offset_dtype == DType::kInt32 &&
      pattern.indices->size + layout.index_base > kMaxSparseSize) {
    return Error(Reason::kTooLarge, "int32 offsets cannot count {} indices from 1", pattern.indices->size);
  }
  for (std::optional<IndexArray>* array : {&pattern.offsets, &pattern.indices, &pattern.row_indices}) {
    if (!*array) continue;
    LINALG_ASSIGN_OR_RETURN((*array)->data, allocate((*array)->dtype, (*array)->size));
  }
  writer.Write();
  return pattern;
}

}  // namespace linalg
