// Scaling by powers of two, which is exact.
#pragma once

#include <cstdint>
#include <limits>

#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

template <class R>
inline constexpr int kExponentBias = std::numeric_limits<R>::max_exponent - 1;

// The stored exponent of the larger part: 0 for zero and subnormals, and highest for NaN and Inf.
template <class T>
__device__ int ExponentBits(T value) {
  return SizeBits(value) >> (std::numeric_limits<RealOf<T>>::digits - 1) % 32;
}

template <class R>
__device__ bool IsFiniteExponent(int bits) {
  return bits <= 2 * kExponentBias<R>;
}

// The power of two, itself a normal number, that takes a value with these ExponentBits() nearest to 1.
template <class R>
__device__ int NormalizingPower(int bits) {
  return max(kExponentBias<R> - bits, 1 - kExponentBias<R>);
}

template <class R>
__device__ R NormalizingScale(int bits) {
  const int stored = NormalizingPower<R>(bits) + kExponentBias<R>;
  if constexpr (sizeof(R) == 8) {
    return __hiloint2double(stored << 20, 0);
  } else {
    return __int_as_float(stored << 23);
  }
}

template <class T>
__device__ T TimesPowerOfTwo(T value, int power) {
  return MapParts<T>(value, [=](RealOf<T> part) { return scalbn(part, power); });
}

}  // namespace linalg::cuda
