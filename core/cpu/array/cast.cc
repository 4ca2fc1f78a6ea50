// cast and astype.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/algorithms/array/scalar_math.h"
#include "core/cpu/array/blocks.h"
#include "core/cpu/array/widen.h"
#include "core/cpu/kernels.h"

namespace linalg::cpu {
namespace {

// Of the two floats around x, the one whose last bit is set. Rounding that to fewer bits is the same as rounding x.
template <class From>
float RoundToOdd(From x) {
  using Exact = std::conditional_t<std::is_integral_v<From> && sizeof(From) == 8, long double, double>;
  const auto nearest = static_cast<float>(x);
  const Exact wanted = std::abs(static_cast<Exact>(x));
  const Exact got = std::abs(nearest);
  const auto bits = std::bit_cast<uint32_t>(nearest);
  if (got > wanted) return std::bit_cast<float>((bits - 1) | 1);
  return got < wanted ? std::bit_cast<float>(bits | 1) : nearest;
}

template <class To, class From>
To Convert(From x) {
  if constexpr (IsHalf(DTypeOf<From>())) {
    return Convert<To>(Widen(x));
  } else if constexpr (IsHalf(DTypeOf<To>()) && std::is_same_v<From, float>) {
    return Narrow<To>(x);
  } else if constexpr (IsHalf(DTypeOf<To>())) {
    return Narrow<To>(RoundToOdd(x));
  } else {
    return arrays::Converted<To>(x);
  }
}

template <class To, class From>
void CastElements(const std::byte* __restrict from, std::byte* __restrict to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    reinterpret_cast<Loaded<To>*>(to)[i] =
        Convert<To>(static_cast<From>(reinterpret_cast<const Loaded<From>*>(from)[i]));
  }
}

#ifdef __F16C__
// The compiler makes no vector loop of the instructions for one float16.
template <class To, class From>
void CastInVectors(const std::byte* from, std::byte* to, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    if constexpr (std::is_same_v<To, float>) {
      _mm256_storeu_ps(reinterpret_cast<float*>(to) + i,
                       _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + 2 * i))));
    } else {
      _mm_storeu_si128(
          reinterpret_cast<__m128i*>(to + 2 * i),
          _mm256_cvtps_ph(_mm256_loadu_ps(reinterpret_cast<const float*>(from) + i), _MM_FROUND_TO_NEAREST_INT));
    }
  }
  CastElements<To, From>(from + i * sizeof(From), to + i * sizeof(To), count - i);
}
#endif

void Cast(Team& team, const KernelCall& call) { Copy(team, ArrayCopy::Between(call.arrays[0], call.arrays[1])); }

void Astype(Team& team, const KernelCall& call) {
  Copy(team, ArrayCopy::Between(call.count, call.operands[0], call.results[0]));
}

const Registration<kAllDTypes> kCast("cast", []<class T>() { return Cast; });
const Registration<kAllDTypes> kAstype("astype", []<class T>() { return Astype; });

}  // namespace

CastLoop* CastLoopFor(DType from, DType to) {
#ifdef __F16C__
  if (from == DType::kFloat16 && to == DType::kFloat32) return CastInVectors<float, Float16>;
  if (from == DType::kFloat32 && to == DType::kFloat16) return CastInVectors<Float16, float>;
#endif
  return WithScalar(from, [&]<class From>() {
    return WithScalar(to, []<class To>() -> CastLoop* {
      if constexpr (std::is_same_v<To, From> || (kIsComplex<From> && !kIsComplex<To> && !std::is_same_v<To, bool>)) {
        return nullptr;
      } else {
        return CastElements<To, From>;
      }
    });
  });
}

}  // namespace linalg::cpu
