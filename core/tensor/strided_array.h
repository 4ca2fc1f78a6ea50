// What a kernel sees of an array with any number of axes. Also included by .cu files, so this header stays free of
// libraries.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/tensor/dtype.h"

namespace linalg {

// Element `index` is data[sum(index[i] * strides[i])]. Strides may be zero or negative.
struct StridedArray {
  int rank() const { return static_cast<int>(shape.size()); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  std::byte* data = nullptr;
  DType dtype = DType::kFloat64;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides;
};

// Nested loops over the elements of up to three arrays of one shape, with as few loops as their strides allow.
struct LoopNest {
  static constexpr int kMostArrays = 3;
  static constexpr int kMostAxes = 32;
  using Strides = std::array<int64_t, kMostArrays>;
  struct Axis {
    int64_t size = 1;
    Strides strides{};
  };

  LoopNest() = default;
  // In row-major order, over the axes whose bits are set. The shape is that of the first array.
  explicit LoopNest(std::span<const StridedArray> arrays, uint32_t chosen = ~uint32_t{0});

  // Adds a loop around those that it has.
  void Enclose(const Axis& axis);
  // Those of `outer` from the axis `first` on.
  void Enclose(const LoopNest& outer, int first = 0);

  // The loops of one array alone, as array 0.
  LoopNest Of(int array) const;
  // In the order that makes the strides of this array grow outwards.
  LoopNest SortedBy(int array) const;

  int64_t count = 1;
  int rank = 0;
  std::array<Axis, kMostAxes> axes;  // Innermost first. Those past `rank` have size 1.
};

// The first index out of range that the kernels of a run have met.
struct BadIndex {
  static constexpr int64_t kNone = -1;

  int64_t step = kNone;
  int64_t index = 0;
  int64_t size = 0;
};

// Where a kernel reports one.
struct IndexGuard {
  BadIndex* first = nullptr;  // In the back end's memory.
  int64_t step = 0;
};

}  // namespace linalg
