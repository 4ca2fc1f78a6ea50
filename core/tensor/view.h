// Where a tensor's elements lie in some storage, without the storage.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace linalg {

// The order of a dense tensor's last two axes. Earlier axes are always row-major.
enum class Layout { kRowMajor, kColumnMajor };

// The half-open range [begin, end).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

// Element `index` is at offset + sum(index[i] * strides[i]), counted in elements.
struct View {
  static View Dense(DType dtype, Dims shape, Layout layout = Layout::kRowMajor);

  size_t rank() const { return shape.size(); }
  int64_t count() const { return ElementCount(shape); }
  // Of the elements laid out densely, whatever the strides.
  int64_t bytes() const { return count() * SizeOf(dtype); }

  // Whether the elements follow `offset` without gaps, in that order.
  bool IsDense(Layout layout) const;
  // From the lowest to the highest element, in bytes of the storage. Empty for an empty view.
  Range ByteReach() const;

  // With the last two axes exchanged.
  View Transposed() const;
  View Sliced(size_t axis, Range range) const;
  // Repeated by zero strides. The shape must broadcast to `target`.
  View BroadcastTo(std::span<const int64_t> target) const;

  bool operator==(const View&) const = default;

  DType dtype = DType::kFloat64;
  Dims shape;
  Dims strides;
  int64_t offset = 0;
};

// Checks an untrusted view of a storage of `storage_count` elements. Strides and offsets that select nothing (those of
// an axis of size 1, or of an empty view) may be anything, and come back harmless.
absl::StatusOr<View> CheckedView(View view, int64_t storage_count);

// Merges the first `rank` axes of views that share them into as few as their strides allow, dropping those of size 1.
// Returns how many are left.
size_t CoalesceAxes(std::span<View> views, size_t rank);

}  // namespace linalg
