// Shapes and NumPy's broadcasting.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"

namespace linalg {

// One number per axis: a shape, strides or an index.
using Dims = absl::InlinedVector<int64_t, 6>;

inline constexpr size_t kMaxRank = 32;
// Far beyond any memory, and small enough that sums and small multiples of byte counts cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

// Refuses negative sizes, and shapes past the limits above. Empty axes count as 1 here, so that the strides of an
// empty tensor cannot overflow either. All other functions take checked shapes.
absl::Status CheckShape(std::span<const int64_t> shape);

int64_t ElementCount(std::span<const int64_t> shape);

// Nothing if the shapes do not broadcast together. The result is not checked.
std::optional<Dims> BroadcastShapes(std::span<const int64_t> a, std::span<const int64_t> b);

// Steps `index` through `shape` in row-major order; false once it has wrapped round to all zeros.
bool NextIndex(std::span<int64_t> index, std::span<const int64_t> shape);

// As "[3, 2, 2]".
std::string FormatDims(std::span<const int64_t> dims);

}  // namespace linalg
