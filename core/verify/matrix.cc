#include "core/verify/matrix.h"

#include <algorithm>

namespace linalg::verify {
namespace {

template <class T>
Scalar Widened(T value) {
  if constexpr (IsComplex(DTypeOf<T>())) {
    return value;
  } else {
    return static_cast<double>(value);
  }
}

// `count` elements of one row of `view`, from the column `first` on.
Line Read(MatrixBatch view, const Matrix::Fetch* fetch, int64_t row, int64_t first, int64_t count) {
  view = Shifted(view, row * view.row_stride + first * view.col_stride);
  view.rows = 1;
  view.cols = count;
  return fetch == nullptr ? Widen(view) : (*fetch)(view);
}

}  // namespace

Limits Limits::Of(DType dtype) {
  if (dtype == DType::kFloat16) return {0x1p-10, 0x1p-14, 0x1.ffcp15};
  if (dtype == DType::kBfloat16) return {0x1p-7, 0x1p-126, 0x1.fep127};
  if (RealDTypeOf(dtype) == DType::kFloat32) return {0x1p-23, 0x1p-126, 0x1.fffffep127};
  return {0x1p-52, 0x1p-1022, std::numeric_limits<double>::max()};
}

Scalar Round(DType dtype, Scalar value) {
  return WithScalar(dtype, [&]<class T>() { return Widened(ScalarAs<T>(value)); });
}

void Narrow(std::span<const Scalar> values, DType dtype, void* elements) {
  WithScalar(dtype,
             [&]<class T>() { std::transform(values.begin(), values.end(), static_cast<T*>(elements), ScalarAs<T>); });
}

Line Widen(const MatrixBatch& row) {
  Line line(row.cols);
  WithScalar(row.dtype, [&]<class T>() {
    for (int64_t j = 0; j < row.cols; ++j) line[j] = Widened(row.item<T>(0)[j * row.col_stride]);
  });
  if (row.conjugate) std::ranges::transform(line, line.begin(), [](Scalar z) { return std::conj(z); });
  return line;
}

Scalar Matrix::operator()(int64_t row, int64_t col) const {
  if (fetch != nullptr || view.conjugate) return Read(view, fetch, row, col, 1)[0];
  const int64_t position = row * view.row_stride + col * view.col_stride;
  return WithScalar(view.dtype, [&]<class T>() { return Widened(view.item<T>(0)[position]); });
}

Line Matrix::Row(int64_t row) const {
  Line line = Read(view, fetch, row, 0, cols());
  if (!triangle) return line;
  const Line outside = hermitian ? Read(Adjoint(view), fetch, row, 0, cols()) : Line(cols());
  for (int64_t j = 0; j < cols(); ++j) {
    if (triangle == Triangle::kLower ? j > row : j < row) line[j] = outside[j];
  }
  if (row < cols() && (unit_diagonal || hermitian)) line[row] = hermitian ? line[row].real() : 1;
  return line;
}

std::vector<Line> Matrix::Columns(const std::vector<int64_t>& indices) const {
  std::vector<Line> columns(indices.size());
  std::ranges::transform(indices, columns.begin(), [&](int64_t j) { return Column(j); });
  return columns;
}

Matrix Matrix::After(Transpose op) const {
  if (op == Transpose::kNone) return *this;
  Matrix turned = *this;
  turned.view = op == Transpose::kTranspose ? view.Transposed() : Adjoint(view);
  if (triangle) turned.triangle = triangle == Triangle::kLower ? Triangle::kUpper : Triangle::kLower;
  return turned;
}

Wide Dot(DType dtype, const Scalar* a, const Scalar* b, int64_t count) {
  Real real = 0;
  Real imag = 0;
  if (IsComplex(dtype)) {
    for (int64_t i = 0; i < count; ++i) {
      real += Real{a[i].real()} * b[i].real() - Real{a[i].imag()} * b[i].imag();
      imag += Real{a[i].real()} * b[i].imag() + Real{a[i].imag()} * b[i].real();
    }
  } else {
    for (int64_t i = 0; i < count; ++i) real += Real{a[i].real()} * b[i].real();
  }
  return {real, imag};
}

Real OneNorm(const Line& line) {
  Real sum = 0;
  for (const Scalar entry : line) sum += Modulus(entry);
  return sum;
}

Real TwoNorm(const Line& line) {
  Real sum = 0;
  for (const Wide entry : line) sum += entry.real() * entry.real() + entry.imag() * entry.imag();
  return std::sqrt(sum);
}

Real Sum::ErrorOf(Scalar actual, DType dtype, Real underflow) const {
  Real error = Modulus(Wide(actual) - value);
  if (IsHalf(dtype)) {
    error = Worse(error - UnitRoundoff(dtype) * std::max<Real>(Modulus(value), Limits::Of(dtype).min_normal), 0);
  }
  const double epsilon = Limits::Of(IsHalf(dtype) ? DType::kFloat32 : dtype).epsilon;
  return Ratio(error, (epsilon * scale + underflow) * std::max(1.0, std::sqrt(terms / 256.0)));
}

}  // namespace linalg::verify
