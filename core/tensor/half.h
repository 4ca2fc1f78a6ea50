// Storage for the two 16-bit types. They have no arithmetic, and their conversions are exact rather than fast: back
// ends compute with their own types of the same layout.
#pragma once

#include <cstdint>

namespace linalg {

template <int kFractionBits>
struct BasicHalf {
  BasicHalf() = default;
  // Rounds once, to nearest with ties to even.
  explicit BasicHalf(double value);
  explicit operator double() const;

  uint16_t bits;
};

using Float16 = BasicHalf<10>;
using Bfloat16 = BasicHalf<7>;

extern template struct BasicHalf<10>;
extern template struct BasicHalf<7>;

}  // namespace linalg
