// Random numbers, the same on every platform. Also included by .cu files.
#pragma once

#include <cstdint>

#include "core/tensor/host_device.h"

namespace linalg::verify {

// SplitMix64. Each number depends only on the seed and its position, so the host and a GPU make the same ones.
LINALG_HOST_DEVICE inline uint64_t RandomBits(uint64_t seed, uint64_t position) {
  uint64_t bits = seed + (position + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Uniform in [-1, 1].
template <class Real = double>
LINALG_HOST_DEVICE Real RandomReal(uint64_t seed, uint64_t position) {
  return static_cast<Real>(static_cast<int64_t>(RandomBits(seed, position))) * static_cast<Real>(0x1p-63);
}

// The same numbers, one after another.
class Random {
 public:
  // Each `stream` of a seed is a sequence of its own.
  explicit Random(uint64_t seed, uint64_t stream = 0) : seed_(RandomBits(seed, 0) ^ stream * 0xd1342543de82ef95) {}

  uint64_t Bits() { return RandomBits(seed_, position_++); }
  // In [0, 1).
  double Fraction() { return static_cast<int64_t>(Bits() >> 11) * 0x1p-53; }
  int64_t Below(int64_t limit) { return static_cast<int64_t>(Bits() % limit); }

 private:
  uint64_t seed_;
  uint64_t position_ = 0;
};

}  // namespace linalg::verify
