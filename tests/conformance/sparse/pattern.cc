#include "tests/conformance/sparse/pattern.h"

#include <algorithm>

namespace linalg::conformance {
namespace {

using enum SparseFormat;
using Line = std::vector<int64_t>;

const std::vector<SparseLayout>& Layouts() {
  static const std::vector<SparseLayout> kLayouts = {
      {.format = kCoo},
      {.format = kCooInterleaved},
      {.format = kCsr},
      {.format = kCsc},
      {.format = kEll},
      {.format = kBlockedEll, .block_rows = 2},
      {.format = kBlockedEll, .block_rows = 3, .block_columns = 2},
      {.format = kBsr, .block_rows = 3},
      {.format = kBsr, .block_rows = 2, .block_columns = 3, .block_layout = Layout::kColumnMajor},
      {.format = kSlicedEll, .block_rows = 4}};
  return kLayouts;
}

// The bits of `choice` say the base and the two widths.
Encoding Variant(SparseLayout layout, bool untidy, size_t choice) {
  layout.index_base = static_cast<int64_t>(choice & 1);
  return {layout, (choice & 2) != 0 ? DType::kInt64 : DType::kInt32, (choice & 4) != 0 ? DType::kInt64 : DType::kInt32,
          untidy};
}

class Encoder {
 public:
  Encoder(Structure structure, const Encoding& encoding, Random& random)
      : encoding_(encoding),
        format_(encoding.layout.format),
        height_(HasBlocks(format_) ? encoding.layout.block_rows : 1),
        width_(encoding.layout.block_columns == 0 ? height_ : encoding.layout.block_columns),
        random_(random),
        pattern_{.structure = std::move(structure)} {}

  EncodedPattern Encode() && {
    std::vector<Line> lines = MakeLines();
    if (format_ == kCoo || format_ == kCooInterleaved) {
      WriteCoordinates(lines);
    } else if (format_ == kEll) {
      WriteSlices(lines, std::ssize(lines));
    } else if (format_ == kSlicedEll) {
      WriteSlices(lines, encoding_.layout.block_rows);
    } else if (format_ == kBlockedEll) {
      WriteBlockedEll(lines);
    } else {
      WriteCompressed(lines);
    }
    const auto vector = [](DType dtype, const Line& line) {
      return Tensor::Of(dtype, {std::ssize(line)}, {line.begin(), line.end()});
    };
    pattern_.described = {encoding_.layout, pattern_.structure.rows, pattern_.structure.columns};
    pattern_.described.indices = vector(encoding_.index_dtype, indices_);
    if (HasOffsets(format_)) pattern_.described.offsets = vector(encoding_.offset_dtype, offsets_);
    if (format_ == kCoo) pattern_.described.row_indices = vector(encoding_.offset_dtype, row_indices_);
    return std::move(pattern_);
  }

 private:
  int64_t base() const { return encoding_.layout.index_base; }

  template <class T>
  void ShuffleIfUntidy(std::vector<T>& items) {
    for (int64_t i = 1; encoding_.untidy && i < std::ssize(items); ++i) {
      std::swap(items[i], items[random_.Between(0, i)]);
    }
  }

  // The indices of each row, column or block row.
  std::vector<Line> MakeLines() {
    const Structure& structure = pattern_.structure;
    std::vector<std::set<int64_t>> sets(format_ == kCsc ? structure.columns : BlockCount(structure.rows, height_));
    for (auto [row, column] : structure.places) {
      if (format_ == kCsc) std::swap(row, column);
      sets[row / height_].insert(column / width_);
    }
    std::vector<Line> lines;
    for (const std::set<int64_t>& set : sets) {
      Line& line = lines.emplace_back(set.begin(), set.end());
      while (encoding_.untidy && !line.empty() && random_.OneIn(3)) line.push_back(random_.Pick(line));
      ShuffleIfUntidy(line);
    }
    return lines;
  }

  void PadEqually(std::span<Line> lines) {
    size_t longest = 0;
    for (const Line& line : lines) longest = std::max(longest, line.size() + (encoding_.untidy ? 1 : 0));
    for (Line& line : lines) {
      line.resize(longest, kPaddingIndex);
      ShuffleIfUntidy(line);
    }
  }

  void AddIndex(int64_t index) { indices_.push_back(index == kPaddingIndex ? index : index + base()); }
  void AddOffset() { offsets_.push_back(std::ssize(indices_) + base()); }

  void AddValue(int64_t row, int64_t column) {
    const bool inside = row < pattern_.structure.rows && column >= 0 && column < pattern_.structure.columns;
    pattern_.places.push_back(inside ? std::optional(Place(row, column)) : std::nullopt);
  }

  void WriteCoordinates(const std::vector<Line>& rows) {
    std::vector<Place> places;
    for (int64_t row = 0; row < std::ssize(rows); ++row) {
      for (const int64_t column : rows[row]) places.emplace_back(row, column);
    }
    ShuffleIfUntidy(places);
    for (const auto& [row, column] : places) {
      (format_ == kCoo ? row_indices_ : indices_).push_back(row + base());
      AddIndex(column);
      AddValue(row, column);
    }
  }

  void WriteCompressed(const std::vector<Line>& lines) {
    const bool by_rows = encoding_.layout.block_layout == Layout::kRowMajor;
    AddOffset();
    for (int64_t line = 0; line < std::ssize(lines); ++line) {
      for (const int64_t index : lines[line]) {
        AddIndex(index);
        const auto [row, column] = format_ == kCsc ? Place(index, line) : Place(line, index);
        for (int64_t k = 0; k < height_ * width_; ++k) {
          AddValue(row * height_ + (by_rows ? k / width_ : k % height_),
                   column * width_ + (by_rows ? k % width_ : k / height_));
        }
      }
      AddOffset();
    }
  }

  void WriteSlices(std::vector<Line>& rows, int64_t height) {
    AddOffset();
    if (rows.empty()) return;
    rows.resize(BlockCount(std::ssize(rows), height) * height);
    for (int64_t first = 0; first < std::ssize(rows); first += height) {
      PadEqually(std::span(rows).subspan(first, height));
      for (size_t slot = 0; slot < rows[first].size(); ++slot) {
        for (int64_t row = first; row < first + height; ++row) {
          AddIndex(rows[row][slot]);
          AddValue(row, rows[row][slot]);
        }
      }
      AddOffset();
    }
  }

  void WriteBlockedEll(std::vector<Line>& lines) {
    PadEqually(lines);
    for (int64_t row = 0; row < std::ssize(lines) * height_; ++row) {
      for (const int64_t index : lines[row / height_]) {
        if (row % height_ == 0) AddIndex(index);
        for (int64_t j = 0; j < width_; ++j) AddValue(row, index * width_ + j);
      }
    }
  }

  const Encoding& encoding_;
  const SparseFormat format_;
  const int64_t height_;
  const int64_t width_;
  Random& random_;
  EncodedPattern pattern_;
  Line offsets_;
  Line indices_;
  Line row_indices_;
};

}  // namespace

Structure Structure::Scattered(int64_t rows, int64_t columns, int64_t per_row, Random& random) {
  Structure structure{rows, columns};
  for (int64_t i = 0; columns > 0 && i < rows * per_row; ++i) {
    structure.places.insert({random.Between(0, rows - 1), random.Between(0, columns - 1)});
  }
  return structure;
}

Structure Structure::Regular(int64_t order, int64_t per_row, Random& random) {
  Structure structure = Scattered(order, order, per_row, random);
  structure.places.merge(Banded(order, 0).places);
  return structure;
}

Structure Structure::Banded(int64_t order, int64_t half_width) {
  Structure structure{order, order};
  for (int64_t i = 0; i < order; ++i) {
    for (int64_t j = std::max<int64_t>(i - half_width, 0); j <= std::min(i + half_width, order - 1); ++j) {
      structure.places.emplace(i, j);
    }
  }
  return structure;
}

Structure Structure::Grid(int64_t side) {
  Structure structure = Banded(side * side, 0);
  for (int64_t i = 0; i < structure.rows; ++i) {
    if (i % side > 0) structure.places.emplace(i, i - 1);
    if (i >= side) structure.places.emplace(i, i - side);
  }
  return structure.Symmetrized();
}

Structure Structure::Arrow(int64_t order, int64_t dense_line) {
  Structure structure = Banded(order, 0);
  for (int64_t i = 0; i < order; ++i) structure.places.emplace(i, dense_line);
  return structure.Symmetrized();
}

Structure Structure::Symmetrized() const {
  Structure symmetric = *this;
  for (const auto& [row, column] : places) symmetric.places.emplace(column, row);
  return symmetric;
}

std::vector<Encoding> AllEncodings() {
  std::vector<Encoding> encodings;
  for (const SparseLayout& layout : Layouts()) {
    for (size_t choice = 0; choice < 16; ++choice) encodings.push_back(Variant(layout, choice >= 8, choice));
  }
  return encodings;
}

std::vector<Encoding> FewEncodings() {
  std::vector<Encoding> encodings;
  for (const bool untidy : {false, true}) {
    for (const SparseLayout& layout : Layouts()) {
      encodings.push_back(Variant(layout, untidy, encodings.size() + (untidy ? 1 : 0)));
    }
  }
  return encodings;
}

EncodedPattern EncodedPattern::Of(Structure structure, const Encoding& encoding, Random& random) {
  return Encoder(std::move(structure), encoding, random).Encode();
}

}  // namespace linalg::conformance
