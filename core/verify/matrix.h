// How checks read an operand or a result, and the arithmetic that they are made of.
#pragma once

#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/ops/attributes.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::verify {

using Scalar = std::complex<double>;
using Line = std::vector<Scalar>;  // A row or a column.
// Wide enough in range that squares of doubles neither overflow nor vanish.
using Real = long double;
using Wide = std::complex<Real>;

// Of one real part of a floating-point dtype.
struct Limits {
  static Limits Of(DType dtype);

  double epsilon;
  double min_normal;
  double max;
};

inline double UnitRoundoff(DType dtype) { return Limits::Of(dtype).epsilon / 2; }

// The nearest value that `dtype` holds. A real dtype drops the imaginary part.
Scalar Round(DType dtype, Scalar value);
// Rounds each value so, into dense elements in host memory.
void Narrow(std::span<const Scalar> values, DType dtype, void* elements);
// The first row of the first item, which is in host memory.
Line Widen(const MatrixBatch& row);

// One item, of any dtype and in any memory. A vector is a column.
struct Matrix {
  // Does what Widen() does, for memory that the host cannot read.
  using Fetch = std::function<Line(const MatrixBatch& row)>;

  static Matrix Of(const MatrixBatch& batch, int64_t item) { return {ItemsFrom(batch, item), batch.dtype}; }

  bool present() const { return view.present; }
  int64_t rows() const { return view.rows; }
  int64_t cols() const { return view.cols; }
  // As stored, whatever `triangle` says.
  Scalar operator()(int64_t row, int64_t col = 0) const;
  Line Row(int64_t row) const;
  Line Column(int64_t col = 0) const { return After(Transpose::kTranspose).Row(col); }
  std::vector<Line> Columns(const std::vector<int64_t>& indices) const;

  Matrix After(Transpose op) const;
  // The matrices that one triangle can stand for.
  Matrix Triangular(Triangle part, bool unit = false) const { return {view, dtype, fetch, part, unit}; }
  Matrix Hermitian(Triangle part) const { return {view, dtype, fetch, part, false, true}; }

  MatrixBatch view = AbsentBatch();
  DType dtype = DType::kFloat64;  // That the values have been rounded to. The view's may be wider.
  const Fetch* fetch = nullptr;
  std::optional<Triangle> triangle;
  bool unit_diagonal = false;
  bool hermitian = false;
};

// The measure of the BLAS tests.
inline double Abs1(Scalar z) { return std::abs(z.real()) + std::abs(z.imag()); }
inline Real Modulus(Wide z) {
  return z.imag() == 0 ? std::abs(z.real()) : std::sqrt(z.real() * z.real() + z.imag() * z.imag());
}
// Without the standard operator's slow care for infinities.
inline Wide Times(Wide a, Wide b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// Of the first `count` terms. It conjugates nothing.
Wide Dot(DType dtype, const Scalar* a, const Scalar* b, int64_t count);
Real OneNorm(const Line& line);
Real TwoNorm(const Line& line);

// The error of a result that is not even of the right form.
inline constexpr double kWrong = std::numeric_limits<double>::infinity();
// These two keep NaN, which then fails every comparison with a limit.
inline Real Worse(Real a, Real b) { return std::isnan(a) || a > b ? a : b; }
inline Real Ratio(Real error, Real scale) { return error == 0 ? 0 : error / scale; }

// An exact sum of products, and the sum of their magnitudes, in proportion to which it is rounded.
struct Sum {
  Sum& Add(Scalar a, Scalar b = 1) {
    value += Times(a, b);
    scale += Real{Abs1(a)} * Abs1(b);
    ++terms;
    return *this;
  }
  Sum Scaled(Scalar factor) const { return {Times(factor, value), Abs1(factor) * scale, terms}; }
  // |actual - value| / (eps scale max(1, sqrt(terms / 256))). Half types get float32's eps, and one rounding of their
  // own. An error of `underflow` counts as one eps.
  Real ErrorOf(Scalar actual, DType dtype, Real underflow = 0) const;

  Wide value;
  Real scale = 0;
  int64_t terms = 0;
};

}  // namespace linalg::verify
