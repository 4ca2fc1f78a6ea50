// How much error rounding can explain.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/load/matrix.h"

namespace linalgd::load {

using linalg::DType;

inline double Abs1(Scalar z) { return std::abs(z.real()) + std::abs(z.imag()); }

// Unlike std::max, it keeps NaN.
inline double Worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

// Of the arithmetic, which for half types is float32's.
inline double Epsilon(DType dtype) {
  const bool wide = dtype == DType::kFloat64 || dtype == DType::kComplex128;
  return wide ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
}

// A sum, and the sum of the sizes of its terms, in proportion to which it is rounded.
struct Sum {
  Sum& Add(Scalar term) {
    value += term;
    gauge += Abs1(term);
    return *this;
  }

  Scalar value;
  double gauge = 0;
};

// Of a Sum of `terms` products, as a fraction of its gauge.
inline double SumTolerance(DType dtype, int64_t terms) {
  return 16 * std::max(1.0, std::sqrt(terms / 256.0)) * Epsilon(dtype);
}

// Judges each entry of a column by itself; `expected(row)` is a Sum of `terms` products.
template <class Expected>
double EntryError(const Matrix& result, int64_t column, int64_t terms, Expected expected) {
  const double tolerance = SumTolerance(result.dtype, terms);
  double worst = 0;
  for (int64_t row = 0; row < result.rows; ++row) {
    const Sum sum = expected(row);
    double allowed = tolerance * sum.gauge + std::numeric_limits<float>::min();
    // Half types are rounded once more, and float16 soon underflows.
    if (result.dtype == DType::kFloat16) allowed += 0x1p-10 * Abs1(sum.value) + 0x1p-24;
    if (result.dtype == DType::kBfloat16) allowed += 0x1p-7 * Abs1(sum.value);
    worst = Worse(worst, Abs1(result(row, column) - sum.value) / allowed);
  }
  return worst;
}

// Of the residual of a factorization or a solution with `rows` rows, as a fraction of its gauge.
inline double ResidualTolerance(DType dtype, int64_t rows) {
  return 30 * std::max(1.0, std::sqrt(rows / 16.0)) * Epsilon(dtype);
}

// Judges a column as a whole, which is all that elimination promises; `rebuilt(row)` should give `wanted[row]`.
template <class Rebuilt>
double ResidualError(DType dtype, const std::vector<Scalar>& wanted, Rebuilt rebuilt) {
  double residual = 0;
  double gauge = std::numeric_limits<float>::min();
  for (int64_t row = 0; row < std::ssize(wanted); ++row) {
    const Sum sum = rebuilt(row);
    residual = Worse(residual, Abs1(sum.value - wanted[row]));
    gauge = Worse(gauge, sum.gauge);
  }
  return residual / (ResidualTolerance(dtype, std::ssize(wanted)) * gauge);
}

}  // namespace linalgd::load
