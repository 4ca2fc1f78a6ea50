#include "client/load/sparsity.h"

#include <algorithm>
#include <set>
#include <vector>

namespace linalgd::load {
namespace {

// From 0 up to `columns`.
std::set<int64_t> DrawShifts(int64_t columns, int64_t count, Random& random) {
  std::set<int64_t> shifts = {0};
  while (std::ssize(shifts) < count) {
    const int64_t shift = random.Below(columns);
    const int64_t mirror = (columns - shift) % columns;
    const bool last = std::ssize(shifts) + 1 == count;
    if (last || mirror != shift) shifts.insert({shift, last ? shift : mirror});
  }
  return shifts;
}

}  // namespace

absl::StatusOr<SparsePattern> RandomPattern(int64_t rows, int64_t columns, int64_t row_entries, Random& random) {
  const std::set<int64_t> shifts = DrawShifts(columns, row_entries, random);
  std::vector<int32_t> offsets = {0};
  std::vector<int32_t> indices;
  indices.reserve(rows * row_entries);
  for (int64_t row = 0; row < rows; ++row) {
    for (const int64_t shift : shifts) indices.push_back(static_cast<int32_t>((row + shift) % columns));
    std::sort(indices.end() - row_entries, indices.end());
    offsets.push_back(static_cast<int32_t>(indices.size()));
  }
  SparsePattern pattern({.format = SparseFormat::kCsr}, rows, columns, {.offsets = offsets, .indices = indices});
  LINALG_RETURN_IF_ERROR(pattern.status());
  return pattern;
}

}  // namespace linalgd::load
