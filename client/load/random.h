#pragma once

#include <cstdint>

namespace linalgd::load {

// SplitMix64. It fills memory several times as fast as the standard engines, and unlike the standard distributions
// gives the same numbers with every library.
class Random {
 public:
  // Each `stream` of a seed is a sequence of its own.
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(seed) { state_ = Bits() ^ stream * 0xd1342543de82ef95; }

  uint64_t Bits() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  // In [0, 1).
  double Fraction() { return static_cast<int64_t>(Bits() >> 11) * 0x1p-53; }
  // In [-1, 1).
  double Signed() { return 2 * Fraction() - 1; }
  int64_t Below(int64_t limit) { return static_cast<int64_t>(Bits() % limit); }

 private:
  uint64_t state_;
};

}  // namespace linalgd::load
