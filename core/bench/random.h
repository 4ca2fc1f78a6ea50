// Random operands. Each number depends only on the seed and its position, so the host and a GPU make the same ones.
// Also included by .cu files, so this header stays C++17 and free of libraries.
#pragma once

#include <cstdint>

#include "core/tensor/dtype.h"
#include "core/tensor/host_device.h"

namespace linalg::bench {

// SplitMix64.
LINALG_HOST_DEVICE inline uint64_t RandomBits(uint64_t seed, uint64_t position) {
  uint64_t bits = seed + (position + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Of either sign and from 1/16 to 1, so that no product of two is subnormal.
LINALG_HOST_DEVICE inline uint16_t RandomHalf(uint64_t bits, int fraction_bits) {
  const uint64_t exponent_bias = (1 << (14 - fraction_bits)) - 1;
  const uint64_t exponent = exponent_bias - 1 - (bits >> 62);
  return (bits & 0x8000) | (exponent << fraction_bits) | (bits & ((1 << fraction_bits) - 1));
}

// Of square matrices, as their lines lie in memory.
enum class Structure {
  kGeneral,
  // Its diagonal is from 3 to 4. With a scale of 1 / sqrt(n) it is positive definite, and both it and its triangles are
  // well conditioned.
  kHermitian,
  kTriangle,  // The same numbers, but each line has zeros after the diagonal.
  kIdentity,
};

// Memory to fill: floats uniform in [-scale, scale], or int32 pivots as LU would give for matrices of order `n`.
struct RandomFill {
  LINALG_HOST_DEVICE void Write(int64_t position) const {
    if (dtype == DType::kFloat32 || dtype == DType::kComplex64) {
      static_cast<float*>(data)[position] = Number<float>(position);
    } else if (dtype == DType::kFloat64 || dtype == DType::kComplex128) {
      static_cast<double*>(data)[position] = Number<double>(position);
    } else if (dtype == DType::kInt32) {
      const int64_t row = position % n;
      static_cast<int32_t*>(data)[position] = static_cast<int32_t>(row + 1 + RandomBits(seed, position) % (n - row));
    } else {
      static_cast<uint16_t*>(data)[position] =
          RandomHalf(RandomBits(seed, position), dtype == DType::kFloat16 ? 10 : 7);
    }
  }

  template <class Real>
  LINALG_HOST_DEVICE Real Uniform(int64_t position) const {
    return static_cast<Real>(static_cast<int64_t>(RandomBits(seed, position))) * static_cast<Real>(0x1p-63);
  }

  template <class Real>
  LINALG_HOST_DEVICE Real Number(int64_t position) const {
    if (structure == Structure::kGeneral) return static_cast<Real>(scale) * Uniform<Real>(position);
    const int part_bits = dtype == DType::kComplex64 || dtype == DType::kComplex128 ? 1 : 0;
    const bool imaginary = (position & part_bits) != 0;
    const int64_t element = position >> part_bits;
    const int64_t i = element / leading_dimension % n;
    const int64_t j = element % leading_dimension;
    if (structure == Structure::kIdentity) return i == j && !imaginary ? 1 : 0;
    if (i == j) return imaginary ? 0 : (7 + Uniform<Real>(position)) / 2;
    if (j < i) return static_cast<Real>(scale) * Uniform<Real>(position);
    if (structure == Structure::kTriangle) return 0;
    const int64_t mirror = position + ((j - i) * (leading_dimension - 1) << part_bits);
    return static_cast<Real>(imaginary ? -scale : scale) * Uniform<Real>(mirror);
  }

  void* data = nullptr;
  DType dtype = DType::kFloat64;
  int64_t numbers = 0;  // Two for each complex element.
  int64_t n = 0;
  uint64_t seed = 0;
  // These are for the full-precision types.
  Structure structure = Structure::kGeneral;
  double scale = 1;
  int64_t leading_dimension = 0;
};

}  // namespace linalg::bench
