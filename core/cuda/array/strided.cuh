// How kernels find and move the elements of arrays of any strides.
#pragma once

#include <cstring>

#include "core/algorithms/array/indices.h"
#include "core/cuda/array/strided_launchers.h"
#include "core/cuda/common/grid.cuh"

namespace linalg::cuda {

inline constexpr int kArrayThreads = 256;

template <class T, int kCount>
struct Several {
  __device__ T& operator[](int k) { return at[k]; }
  __device__ const T& operator[](int k) const { return at[k]; }

  T at[kCount];
};

// From the number of an element in a nest to its offsets in the first kArrays arrays. A kernel takes it as a
// __grid_constant__, so that no thread copies it.
template <int kArrays>
class IndexMap {
 public:
  using Offsets = Several<int64_t, kArrays>;

  explicit IndexMap(const LoopNest& nest) : outermost_(std::max(nest.rank - 1, 0)), is_long_(nest.count > INT32_MAX) {
    for (int axis = 0; axis <= outermost_; ++axis) {
      axes_[axis].size = nest.axes[axis].size;
      if (axes_[axis].size <= INT32_MAX) axes_[axis].divisor = Divisor(axes_[axis].size);
      std::copy_n(nest.axes[axis].strides.begin(), kArrays, axes_[axis].strides);
    }
  }

  __device__ bool is_flat() const { return outermost_ == 0; }
  __device__ int64_t inner_stride(int array) const { return axes_[0].strides[array]; }

  __device__ Offsets At(int64_t index) const { return Find<1>(index, 0, index)[0]; }

  // Of the elements first, first + step and so on, with `last` in place of any beyond it.
  template <int kCount>
  __device__ Several<Offsets, kCount> Find(int64_t first, int step, int64_t last) const {
    Several<Offsets, kCount> found{};
    if (is_long_) {
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        const int64_t index = min(first + k * step, last);
        if (is_flat()) {
          Advance(found[k], axes_[0], index);
        } else {
          found[k] = AtLong(index);
        }
      }
      return found;
    }
    uint32_t rest[kCount];
#pragma unroll
    for (int k = 0; k < kCount; ++k)
      rest[k] = min(static_cast<uint32_t>(first) + k * step, static_cast<uint32_t>(last));
#pragma unroll 1
    for (int axis = 0; axis < outermost_; ++axis) {
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        const Divisor::Parts parts = axes_[axis].divisor.Split(rest[k]);
        Advance(found[k], axes_[axis], parts.remainder);
        rest[k] = parts.quotient;
      }
    }
#pragma unroll
    for (int k = 0; k < kCount; ++k) Advance(found[k], axes_[outermost_], rest[k]);
    return found;
  }

 private:
  struct Axis {
    Divisor divisor{1};
    int64_t size = 1;
    int64_t strides[kArrays] = {};
  };

  __device__ static void Advance(Offsets& offsets, const Axis& axis, int64_t steps) {
#pragma unroll
    for (int array = 0; array < kArrays; ++array) offsets[array] += steps * axis.strides[array];
  }

  __device__ __noinline__ Offsets AtLong(uint64_t index) const {
    Offsets offsets{};
#pragma unroll 1
    for (int axis = 0; axis < outermost_; ++axis) {
      const uint64_t quotient = index / axes_[axis].size;
      Advance(offsets, axes_[axis], index - quotient * axes_[axis].size);
      index = quotient;
    }
    Advance(offsets, axes_[outermost_], index);
    return offsets;
  }

  int outermost_;
  bool is_long_;
  Axis axes_[LoopNest::kMostAxes];
};

// Neighbouring elements as the fewest words. They stay words until they are used, so that a load waits for nothing.
template <class S, int kCount>
struct Packed {
  static constexpr int kBytes = kCount * sizeof(S);
  static constexpr int kAlignment = kBytes < 16 ? kBytes : 16;
  using Word = std::conditional_t<kAlignment == 16, uint4, arrays::Unsigned<kAlignment>>;

  __device__ static bool IsAligned(const S* data) { return reinterpret_cast<uintptr_t>(data) % kAlignment == 0; }

  __device__ static Packed Load(const S* data) {
    Packed packed;
#pragma unroll
    for (int k = 0; k < kBytes / kAlignment; ++k) packed.words[k] = reinterpret_cast<const Word*>(data)[k];
    return packed;
  }

  __device__ static void Store(S* data, const Several<S, kCount>& elements) {
    Packed packed;
    memcpy(&packed, &elements, kBytes);
    // The compiler would split a plain store of narrow elements.
#pragma unroll
    for (int k = 0; k < kBytes / kAlignment; ++k) __stwb(reinterpret_cast<Word*>(data) + k, packed.words[k]);
  }

  __device__ Several<S, kCount> Unpacked() const {
    Several<S, kCount> elements;
    memcpy(&elements, this, kBytes);
    return elements;
  }

  Word words[kBytes / kAlignment];
};

// The same along an axis whose stride is 1, or else 0.
template <class S, int kCount>
class PackedOrRepeated {
 public:
  __device__ PackedOrRepeated(const S* data, int64_t stride) : is_repeated_(stride == 0) {
    if (is_repeated_) {
      one_ = *data;
    } else {
      packed_ = Packed<S, kCount>::Load(data);
    }
  }

  __device__ Several<S, kCount> Unpacked() const {
    Several<S, kCount> elements = packed_.Unpacked();
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      if (is_repeated_) elements[k] = one_;
    }
    return elements;
  }

 private:
  bool is_repeated_;
  S one_{};
  Packed<S, kCount> packed_{};
};

// Whether every step along the axes from `first_axis` on keeps this alignment in one array.
inline bool KeepsAlignment(const LoopNest& nest, int array, int first_axis, int64_t element_bytes, int64_t alignment) {
  return std::all_of(nest.axes.begin() + std::min(first_axis, nest.rank), nest.axes.begin() + nest.rank,
                     [&](const LoopNest::Axis& axis) { return axis.strides[array] * element_bytes % alignment == 0; });
}

// Whether `count` elements from any multiple of `count` on can be read as a PackedOrRepeated.
inline bool CanPack(const LoopNest& nest, int array, const void* data, int64_t element_bytes, int count) {
  const LoopNest::Axis& inner = nest.axes[0];
  if (nest.rank > 1 && inner.size % count != 0) return false;
  if (inner.strides[array] != 1) return inner.strides[array] == 0;
  const int64_t alignment = std::min<int64_t>(count * element_bytes, 16);
  return reinterpret_cast<uintptr_t>(data) % alignment == 0 && KeepsAlignment(nest, array, 1, element_bytes, alignment);
}

template <class S>
inline constexpr int kElementsPerThread = sizeof(S) <= 2   ? 8
                                          : sizeof(S) <= 8 ? 4
                                                           : 2;

// A thread's elements of a slice: neighbours if they are packed, and otherwise kArrayThreads apart.
template <int kCount>
struct Share {
  static unsigned Blocks(Slice slice) { return DivideRoundingUp(slice.end - slice.first, kCount * kArrayThreads); }

  __device__ explicit Share(Slice slice, bool can_pack = false) : last(slice.end - 1) {
    const int64_t block_first = slice.first + int64_t{blockIdx.x} * (kCount * kArrayThreads);
    is_packed = can_pack && block_first + kCount * kArrayThreads <= slice.end;
    first = block_first + threadIdx.x * (is_packed ? kCount : 1);
  }

  // These are for elements that are not packed.
  __device__ int64_t operator[](int k) const { return first + k * kArrayThreads; }
  __device__ bool Has(int k) const { return (*this)[k] <= last; }
  // An element that it lacks has the offsets of the slice's last, so loads need no condition.
  template <int kArrays>
  __device__ auto OffsetsIn(const IndexMap<kArrays>& map) const {
    return map.template Find<kCount>(first, kArrayThreads, last);
  }

  int64_t first;
  int64_t last;
  bool is_packed;
};

// Launches a kernel whose threads each take a Share<kCount> of the slice, which is its first parameter.
template <int kCount, class... Parameters>
cudaError_t LaunchShares(void (*kernel)(Slice, Parameters...), cudaStream_t stream, Slice slice,
                         const std::type_identity_t<Parameters>&... arguments) {
  return LaunchKernel(kernel, Share<kCount>::Blocks(slice), kArrayThreads, 0, stream, slice, arguments...);
}

}  // namespace linalg::cuda
