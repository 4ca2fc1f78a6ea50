// Between the type that an element is stored in and the one it is computed in.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/cpu/scalar.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace linalg::cpu {

template <class T>
T Widen(T x) {
  return x;
}

inline float Widen(Bfloat16 x) { return std::bit_cast<float>(uint32_t{x.bits} << 16); }

inline float Widen(Float16 x) {
#ifdef __F16C__
  return _cvtsh_ss(x.bits);
#else
  return static_cast<float>(static_cast<double>(x));
#endif
}

// Rounds to nearest, with ties to even.
template <class T>
T Narrow(Wide<T> x) {
  return T(x);
}

template <>
inline Bfloat16 Narrow<Bfloat16>(float x) {
  constexpr uint32_t kQuietBit = 1 << 22;
  const auto bits = std::bit_cast<uint32_t>(x);
  const uint32_t rounded = std::isnan(x) ? bits | kQuietBit : bits + 0x7fff + ((bits >> 16) & 1);
  return std::bit_cast<Bfloat16>(static_cast<uint16_t>(rounded >> 16));
}

#ifdef __F16C__
template <>
inline Float16 Narrow<Float16>(float x) {
  return std::bit_cast<Float16>(_cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT));
}
#endif

}  // namespace linalg::cpu
