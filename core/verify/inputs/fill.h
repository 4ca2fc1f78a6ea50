// Random dense operands, number by number. Also included by .cu files.
#pragma once

#include <cstdint>

#include "core/tensor/dtype.h"
#include "core/verify/inputs/random.h"

namespace linalg::verify {

// Of matrices as they lie in memory, where a line is a row or a column. With a scale of 1 / sqrt(order), all from
// kHermitian on are well conditioned, and so are the triangles of those that are not shuffled.
enum class Structure {
  kGeneral,
  kIdentity,
  kBand,             // Diagonals, as solve_banded takes them. See RandomFill::BandNumber().
  kIndefinite,       // Hermitian.
  kHermitian,        // Positive definite, with a diagonal from 3 to 4.
  kTriangle,         // The same numbers, but each line has zeros after the diagonal.
  kDominant,         // The same numbers, but unrelated ones after the diagonal.
  kShuffled,         // kDominant with its lines in another order, so that elimination must swap them.
  kUnitDeterminant,  // Shuffled too, with pivots near 1. A large one is banded, which makes it cheap to eliminate.
};

// Memory to fill: floats uniform in [-scale, scale], or int32 pivots as LU would give for matrices of order `lines`.
struct RandomFill {
  LINALG_HOST_DEVICE void Write(int64_t position) const {
    if (dtype == DType::kFloat32 || dtype == DType::kComplex64) {
      static_cast<float*>(data)[position] = Number<float>(position);
    } else if (dtype == DType::kFloat64 || dtype == DType::kComplex128) {
      static_cast<double*>(data)[position] = Number<double>(position);
    } else if (dtype == DType::kInt32) {
      const int64_t row = position % lines;
      static_cast<int32_t*>(data)[position] =
          static_cast<int32_t>(row + 1 + RandomBits(seed, position) % (lines - row));
    } else {
      static_cast<uint16_t*>(data)[position] = Half(RandomBits(seed, position), dtype == DType::kFloat16 ? 10 : 7);
    }
  }

  // Of either sign and from 1/16 to 1, so that no product of two is subnormal.
  LINALG_HOST_DEVICE static uint16_t Half(uint64_t bits, int fraction_bits) {
    const uint64_t exponent_bias = (1 << (14 - fraction_bits)) - 1;
    const uint64_t exponent = exponent_bias - 1 - (bits >> 62);
    return (bits & 0x8000) | (exponent << fraction_bits) | (bits & ((1 << fraction_bits) - 1));
  }

  template <class Real>
  LINALG_HOST_DEVICE Real Number(int64_t position) const {
    constexpr int64_t kPrime = 2147483647;  // Multiplying by it permutes the remainders of any smaller number.
    const Real uniform = RandomReal<Real>(seed, position);
    const Real scaled = static_cast<Real>(scale) * uniform;
    if (structure == Structure::kGeneral) return scaled;
    const int part_bits = dtype == DType::kComplex64 || dtype == DType::kComplex128 ? 1 : 0;
    const bool imaginary = (position & part_bits) != 0;
    const int64_t line = (position >> part_bits) / leading_dimension;
    const int64_t j = (position >> part_bits) % leading_dimension;
    if (structure == Structure::kBand) return imaginary ? scaled : BandNumber(line, j, scaled);
    const auto item_number = static_cast<int64_t>(RandomBits(~seed, line / lines) >> 33);
    const int64_t i = (structure >= Structure::kShuffled ? line % lines * kPrime + item_number : line) % lines;
    if (structure == Structure::kIdentity) return i == j && !imaginary ? 1 : 0;
    if (structure == Structure::kUnitDeterminant) {
      if (i == j && !imaginary) return 1 + scaled / 2;
      return lines > 160 && i - j > 16 ? 0 : scaled / 4;
    }
    const Real grade = graded ? Real{1} / static_cast<Real>(1 << item_number % 5) : Real{1};
    const Real weight = (i == 0 ? grade : Real{1}) * (j == 0 ? grade : Real{1});
    if (i == j && structure == Structure::kIndefinite) return imaginary ? 0 : scaled;
    if (i == j) return imaginary ? 0 : weight * (7 + uniform) / 2;
    if (j < i || structure >= Structure::kDominant) return weight * scaled;
    if (structure == Structure::kTriangle) return 0;
    const int64_t mirror = position + ((j - i) * (leading_dimension - 1) << part_bits);
    return weight * static_cast<Real>(imaginary ? -scale : scale) * RandomReal<Real>(seed, mirror);
  }

  // Each row and column has one dominant entry. By chance, those of rows 2 k and 2 k + 1 lie beside the diagonal.
  template <class Real>
  LINALG_HOST_DEVICE Real BandNumber(int64_t line, int64_t j, Real scaled) const {
    const int64_t below = (band.by_columns ? j : line % lines) - band.upper;
    const int64_t column = band.by_columns ? line % lines : j;
    const bool swapped = band.lower > 0 && band.upper > 0 && (column | 1) < band.order &&
                         RandomBits(~seed, line / lines * band.order + column / 2) % 2 == 0;
    return below == (swapped ? (column ^ 1) - column : 0) ? 3 + scaled : scaled;
  }

  struct Band {
    int64_t order = 0;
    int64_t lower = 0;
    int64_t upper = 0;
    bool by_columns = false;
  };

  void* data = nullptr;
  DType dtype = DType::kFloat64;
  int64_t numbers = 0;  // Two for each complex element.
  int64_t lines = 0;    // Of one item.
  uint64_t seed = 0;
  // These are for the full-precision types.
  Structure structure = Structure::kGeneral;
  double scale = 1;
  int64_t leading_dimension = 0;
  bool graded = false;  // Shrinks the first row and column by up to 16, so that items differ in their condition.
  Band band;
};

}  // namespace linalg::verify
