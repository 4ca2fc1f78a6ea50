#include "core/verify/inputs/patterns.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace linalg::verify {
namespace {

// Makes a row of the indices added since the last.
void EndRow(Csr& pattern) {
  const auto begin = pattern.indices.begin() + pattern.offsets.back();
  std::sort(begin, pattern.indices.end());
  pattern.indices.erase(std::unique(begin, pattern.indices.end()), pattern.indices.end());
  pattern.offsets.push_back(pattern.entries());
}

}  // namespace

std::optional<int64_t> Csr::Find(int64_t row, int64_t column) const {
  const auto end = indices.begin() + offsets[row + 1];
  const auto found = std::lower_bound(indices.begin() + offsets[row], end, column);
  return found != end && *found == column ? std::optional(found - indices.begin()) : std::nullopt;
}

Csr GridPattern(int64_t side, int dimensions) {
  std::vector<int64_t> strides = {1, side, side * side};
  strides.resize(dimensions);
  Csr pattern{.columns = strides.back() * side};
  pattern.indices.reserve(pattern.columns * (2 * dimensions + 1));
  for (int64_t row = 0; row < pattern.columns; ++row) {
    pattern.indices.push_back(row);
    for (const int64_t stride : strides) {
      if (row / stride % side > 0) pattern.indices.push_back(row - stride);
      if (row / stride % side < side - 1) pattern.indices.push_back(row + stride);
    }
    EndRow(pattern);
  }
  return pattern;
}

Csr ScatteredPattern(int64_t n, int64_t mean_length, bool uneven) {
  Csr pattern{.columns = n};
  uint64_t draws = 0;
  const auto draw = [&] { return RandomBits(/*seed=*/0, draws++); };
  for (int64_t row = 0; row < n; ++row) {
    const double uniform = static_cast<double>((draw() >> 11) + 1) * 0x1p-53;
    const int64_t length =
        std::min<int64_t>(n, uneven ? std::llround(mean_length / (2 * std::sqrt(uniform))) : mean_length);
    pattern.indices.push_back(row);
    for (int64_t i = 1; i < length; ++i) pattern.indices.push_back(draw() % n);
    EndRow(pattern);
  }
  return pattern;
}

Csr DiagonalsPattern(int64_t rows, int64_t columns, int64_t row_entries, Random& random) {
  std::set<int64_t> shifts = {0};
  while (std::ssize(shifts) < row_entries) {
    const int64_t shift = random.Below(columns);
    const int64_t mirror = (columns - shift) % columns;
    const bool last = std::ssize(shifts) + 1 == row_entries;
    if (last || mirror != shift) shifts.insert({shift, last ? shift : mirror});
  }
  Csr pattern{.columns = columns};
  pattern.indices.reserve(rows * row_entries);
  for (int64_t row = 0; row < rows; ++row) {
    for (const int64_t shift : shifts) pattern.indices.push_back((row + shift) % columns);
    EndRow(pattern);
  }
  return pattern;
}

}  // namespace linalg::verify
