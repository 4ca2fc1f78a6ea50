// The vectors of the one instruction set that this module is built for.
#pragma once

#include <hwy/highway.h>

#include <cstdint>

#include "core/cpu/scalar.h"

namespace linalg::cpu {

namespace hn = hwy::HWY_NAMESPACE;

// Of T's real parts.
template <class T>
using VectorTag = hn::ScalableTag<Real<T>>;
template <class T>
using Vector = hn::Vec<VectorTag<T>>;
template <class T>
using VectorMask = hn::Mask<VectorTag<T>>;
template <class T>
inline constexpr int64_t kLanes = hn::MaxLanes(VectorTag<T>());

static_assert(kLanes<float> >= 4, "the CPU back end needs vectors of at least 128 bits");

// AVX-512 has 32 vector registers, where AVX2 has 16.
inline constexpr bool kHasManyRegisters = kLanes<float> >= 16;

// i x, for the complex numbers that lie in x part after part.
template <class T>
HWY_INLINE Vector<T> TimesI(Vector<T> x) {
  const Vector<T> swapped = hn::Reverse2(VectorTag<T>(), x);
  return hn::OddEven(swapped, hn::Neg(swapped));
}

}  // namespace linalg::cpu
