// Sparse patterns, made by code that shares nothing with core/sparse.
#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <vector>

#include "core/verify/inputs/random.h"

namespace linalg::verify {

// Counted from 0. Each row's indices rise.
struct Csr {
  int64_t rows() const { return std::ssize(offsets) - 1; }
  int64_t entries() const { return std::ssize(indices); }
  std::optional<int64_t> Find(int64_t row, int64_t column) const;

  int64_t columns = 0;
  std::vector<int32_t> offsets = {0};
  std::vector<int32_t> indices;
};

// Each point of a square or cube with its nearest neighbours, numbered line by line.
Csr GridPattern(int64_t side, int dimensions);

// The diagonal and columns drawn from anywhere, always the same ones. Uneven lengths follow a Pareto law of index 2, so
// that the longest is about sqrt(n) / 2 times the mean.
Csr ScatteredPattern(int64_t n, int64_t mean_length, bool uneven);

// The diagonal, and random pairs of diagonals on either side, which wrap around. If it is square, it is symmetric but
// for one diagonal when `row_entries` is even. That must be at most `columns`.
Csr DiagonalsPattern(int64_t rows, int64_t columns, int64_t row_entries, Random& random);

}  // namespace linalg::verify
