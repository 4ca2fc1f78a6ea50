// Matrices of one shape, interleaved so that each lies in its own SIMD lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cpu/interleaved/value.h"

namespace linalg::cpu {

// Row-major, and aligned to a vector.
template <class T>
struct InterleavedMatrix {
  static constexpr int64_t kColumnStride = kParts<T> * kLanes<T>;

  static constexpr int64_t Bytes(int64_t elements) { return elements * kLanes<T> * sizeof(T); }
  static InterleavedMatrix In(std::byte* memory, int64_t row_length) {
    return {reinterpret_cast<Real<T>*>(memory), row_length * kColumnStride};
  }

  Real<T>* At(int64_t i, int64_t j) const { return data + i * row_stride + j * kColumnStride; }
  InterleavedMatrix From(int64_t i, int64_t j) const { return {At(i, j), row_stride}; }

  HWY_INLINE InterleavedValue<T> Get(int64_t i, int64_t j) const {
    const VectorTag<T> tag;
    return {hn::Load(tag, At(i, j)), kIsComplex<T> ? hn::Load(tag, At(i, j) + kLanes<T>) : hn::Zero(tag)};
  }

  HWY_INLINE void Set(int64_t i, int64_t j, InterleavedValue<T> value) const {
    hn::Store(value.re, VectorTag<T>(), At(i, j));
    if constexpr (kIsComplex<T>) hn::Store(value.im, VectorTag<T>(), At(i, j) + kLanes<T>);
  }

  Real<T>* data = nullptr;
  int64_t row_stride = 0;  // In real numbers.
};

// Covers [begin, end) by calls of body<kSize>(first) with sizes of kLargest, then at most one of each half of that.
template <int64_t kLargest, class Body>
HWY_INLINE void InBlocks(int64_t begin, int64_t end, const Body& body) {
  for (; begin + kLargest <= end; begin += kLargest) body.template operator()<kLargest>(begin);
  if constexpr (kLargest > 1) {
    if (begin < end) InBlocks<kLargest / 2>(begin, end, body);
  }
}

}  // namespace linalg::cpu
