#include "tests/conformance/measures.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace linalg::conformance {

Real Modulus(Wide z) {
  return z.imag() == 0 ? std::abs(z.real()) : std::sqrt(z.real() * z.real() + z.imag() * z.imag());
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

const Scalar* Row(const Tensor& tensor, int64_t item, int64_t row) {
  return tensor.values.data() + (item * tensor.rows() + row) * tensor.cols();
}

Real OneNorm(const Tensor& a, int64_t item) {
  std::vector<Real> sums(a.cols());
  for (int64_t i = 0; i < a.rows(); ++i) {
    for (int64_t j = 0; j < a.cols(); ++j) sums[j] += Modulus(a.at(item, i, j));
  }
  return sums.empty() ? 0 : *std::max_element(sums.begin(), sums.end());
}

Real Ratio(Real error, Real scale) { return error == 0 ? 0 : error / scale; }

double UnitRoundoff(DType dtype) { return Limits::Of(dtype).epsilon / 2; }

testing::AssertionResult HasShape(const Tensor& tensor, const Dims& shape) {
  if (tensor.shape == shape) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the shape is " << FormatDims(tensor.shape) << ", not " << FormatDims(shape);
}

}  // namespace linalg::conformance
