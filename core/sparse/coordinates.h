#pragma once

#include <cstdint>
#include <vector>

#include "core/sparse/format.h"
#include "core/sparse/pattern.h"

namespace linalg {

// Counted from 0.
struct Coordinate {
  bool is_padding() const { return row == kNoIndex; }
  auto operator<=>(const Coordinate&) const = default;

  int32_t row = kNoIndex;
  int32_t column = kNoIndex;
};

// Where each stored value lies. An error names the first offset or index that is wrong.
absl::StatusOr<std::vector<Coordinate>> CoordinatesOf(const PatternArrays& pattern);

}  // namespace linalg
