#include "core/tensor/half.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace linalg {
namespace {

constexpr int kSignBit = 0x8000;

template <int kFractionBits>
struct Format {
  static constexpr int kOne = 1 << kFractionBits;  // The hidden bit.
  static constexpr int kInfinity = kSignBit - kOne;
  static constexpr int kMinExponent = 2 - (1 << (14 - kFractionBits));
};

}  // namespace

template <int kFractionBits>
BasicHalf<kFractionBits>::BasicHalf(double value) {
  using F = Format<kFractionBits>;
  int magnitude = F::kInfinity;
  if (std::isnan(value)) {
    magnitude |= F::kOne / 2;
  } else if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), F::kMinExponent);
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), kFractionBits - exponent)));
    // Adding the hidden bit into the exponent field covers subnormals, and rounding up to a power of two.
    magnitude = std::min(F::kInfinity, (exponent - F::kMinExponent) * F::kOne + significand);
  }
  bits = static_cast<uint16_t>(magnitude | (std::signbit(value) ? kSignBit : 0));
}

template <int kFractionBits>
BasicHalf<kFractionBits>::operator double() const {
  using F = Format<kFractionBits>;
  const int magnitude = bits & ~kSignBit;
  if (magnitude > F::kInfinity) return std::numeric_limits<double>::quiet_NaN();
  const int doublings = std::max(magnitude / F::kOne - 1, 0);
  const double value = magnitude == F::kInfinity
                           ? std::numeric_limits<double>::infinity()
                           : std::ldexp(magnitude - doublings * F::kOne, F::kMinExponent + doublings - kFractionBits);
  return (bits & kSignBit) != 0 ? -value : value;
}

template struct BasicHalf<10>;
template struct BasicHalf<7>;

}  // namespace linalg
