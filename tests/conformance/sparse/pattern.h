// The tests' own sparse patterns, written out in each format by code that shares nothing with core/sparse.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/sparse/format.h"
#include "tests/conformance/tensor.h"

namespace linalg::conformance {

using Place = std::pair<int64_t, int64_t>;  // Row and column, from 0.

struct Structure {
  // About `per_row` entries in each row, anywhere.
  static Structure Scattered(int64_t rows, int64_t columns, int64_t per_row, Random& random);
  // The same, square and with the whole diagonal.
  static Structure Regular(int64_t order, int64_t per_row, Random& random);
  static Structure Banded(int64_t order, int64_t half_width);
  // The five-point stencil on a square grid.
  static Structure Grid(int64_t side);
  // The diagonal, and one dense row and column.
  static Structure Arrow(int64_t order, int64_t dense_line);

  Structure Symmetrized() const;

  int64_t rows = 0;
  int64_t columns = 0;
  std::set<Place> places;
};

struct Encoding {
  SparseLayout layout;
  DType index_dtype = DType::kInt32;
  DType offset_dtype = DType::kInt32;
  bool untidy = false;  // Unsorted, with duplicates, and with padding anywhere in a row.
};

// Each format with a few block shapes, tidy and not. The full list has each with every base and pair of index widths;
// the short one varies those from one to the next.
std::vector<Encoding> AllEncodings();
std::vector<Encoding> FewEncodings();

struct EncodedPattern {
  static EncodedPattern Of(Structure structure, const Encoding& encoding, Random& random);

  int64_t stored() const { return std::ssize(places); }

  Structure structure;  // Blocks add places to it.
  DescribedPattern<Tensor> described;
  std::vector<std::optional<Place>> places;  // Of each stored value; none for padding.
};

}  // namespace linalg::conformance
