// Arrays of any strides, a block at a time. A kernel's own loop sees only contiguous elements that are in the cache, so
// there is one such loop for each function and type, whatever the layout.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "core/cpu/team.h"
#include "core/ops/array/indexing.h"

namespace linalg::cpu {

inline constexpr int64_t kArrayBlockBytes = 8192;

struct alignas(kCacheLineBytes) Block {
  std::array<std::byte, kArrayBlockBytes> bytes;
};

// The halves are computed as floats.
inline DType ComputedDType(DType dtype) { return IsHalf(dtype) ? DType::kFloat32 : dtype; }

// The most elements of this type that a block takes.
inline int64_t BlockLength(DType dtype) { return kArrayBlockBytes / SizeOf(ComputedDType(dtype)); }

// Calls body(part) for the parts of `range`, none longer than `length`.
template <class Body>
void ForEachPart(Interval range, int64_t length, const Body& body) {
  for (int64_t begin = range.begin; begin < range.end; begin += length) {
    body(Interval{begin, std::min(begin + length, range.end)});
  }
}

// Calls body(offsets, rows, columns) for rectangles of the nest's two innermost axes that cover `range`, in order.
template <class Body>
void ForEachRectangle(const LoopNest& nest, Interval range, const Body& body) {
  const int rank = std::max(nest.rank, 2);
  std::array<int64_t, LoopNest::kMostAxes> index;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  LoopNest::Strides offsets{};
  const auto move = [&](int axis, int64_t steps) {
    index[axis] += steps;
    for (int k = 0; k < LoopNest::kMostArrays; ++k) offsets[k] += steps * nest.axes[axis].strides[k];
  };
  int64_t rest = range.begin;
  for (int axis = 0; axis < rank; ++axis) {
    index[axis] = 0;
    if (rest == 0) continue;
    move(axis, rest % nest.axes[axis].size);
    rest /= nest.axes[axis].size;
  }
  const int64_t width = nest.axes[0].size;
  for (int64_t left = range.size(); left > 0;) {
    int axis = index[0] == 0 && left >= width ? 1 : 0;
    int64_t steps = nest.axes[axis].size - index[axis];
    if (axis == 0 ? steps > left : steps * width > left) steps = axis == 0 ? left : left / width;
    body(offsets, axis == 0 ? 1 : steps, axis == 0 ? steps : width);
    left -= axis == 0 ? steps : steps * width;
    for (move(axis, steps); axis + 1 < rank && index[axis] == nest.axes[axis].size; move(++axis, 1)) {
      move(axis, -index[axis]);
    }
  }
}

// Calls body(offsets) for each element of `range`, in order.
template <class Body>
void ForEachElement(const LoopNest& nest, Interval range, const Body& body) {
  const LoopNest::Strides across = nest.axes[0].strides;
  const LoopNest::Strides down = nest.axes[1].strides;
  ForEachRectangle(nest, range, [&](const LoopNest::Strides first, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        body(LoopNest::Strides{first[0] + i * down[0] + j * across[0], first[1] + i * down[1] + j * across[1],
                               first[2] + i * down[2] + j * across[2]});
      }
    }
  });
}

// For a row of a few elements, a call of memcpy costs more than the copy.
inline void CopyRow(void* to, const void* from, size_t bytes) {
  constexpr size_t kStep = 32;
  if (bytes < kStep || bytes > 8 * kStep) return static_cast<void>(std::memcpy(to, from, bytes));
  const auto step = [&](size_t at) {
    std::memcpy(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at, kStep);
    asm("" ::: "memory");  // Or the compiler would make a call of the loop again.
  };
  for (size_t at = 0; at + kStep < bytes; at += kStep) step(at);
  step(bytes - kStep);
}

// Of contiguous elements.
using CastLoop = void(const std::byte* from, std::byte* to, int64_t count);
// Null for equal types, and for the pairs that binding refuses.
CastLoop* CastLoopFor(DType from, DType to);

// Reads one array in the order of a nest.
class BlockReader {
 public:
  // `array` has the nest's strides number `strides`.
  BlockReader(const StridedArray& array, const LoopNest& nest, int strides, DType read_as);

  // The elements of `range`, which is no longer than a block of either type. They last until the next call.
  const std::byte* Read(Interval range);
  // For a range that does not follow the last, which the processor would not foresee. It may pass the array's end.
  void Prefetch(Interval range) const {
    if (nest_.rank != 1 || nest_.axes[0].strides[0] != 1) return;
    for (int64_t at = range.begin * width_; at < std::min(range.end, nest_.count) * width_; at += kCacheLineBytes) {
      __builtin_prefetch(data_ + at, 0, 2);
    }
  }

 private:
  const std::byte* Gather(Interval range);

  const std::byte* data_;
  DType dtype_;
  int64_t width_;
  LoopNest nest_;
  CastLoop* cast_;
  // What the blocks hold, so that an array which repeats is read once.
  int64_t period_;
  Interval held_;
  const std::byte* last_ = nullptr;
  Block gathered_;
  Block converted_;
};

// Writes a dense array.
class BlockWriter {
 public:
  BlockWriter(const StridedArray& array, DType written_as)
      : data_(array.data), width_(SizeOf(array.dtype)), cast_(CastLoopFor(written_as, array.dtype)) {}

  // Calls fill(where) to produce the elements of `range`, which is no longer than a block.
  template <class Fill>
  void Write(Interval range, const Fill& fill) {
    std::byte* const destination = data_ + range.begin * width_;
    fill(cast_ != nullptr ? block_.bytes.data() : destination);
    if (cast_ != nullptr) cast_(block_.bytes.data(), destination, range.size());
  }

 private:
  std::byte* data_;
  int64_t width_;
  CastLoop* cast_;
  Block block_;
};

// Does nothing if the two are one.
void Copy(Team& team, const ArrayCopy& copy);
// A part of it, on this thread.
void Copy(const ArrayCopy& copy, Interval range);

}  // namespace linalg::cpu
