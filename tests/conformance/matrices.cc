#include "tests/conformance/matrices.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace linalg::conformance {
namespace {

// Safely above the 2-norm of a uniform matrix of this order.
double Dominant(int64_t n) { return 2.5 * std::sqrt(n) + 0.5; }

// Of a modulus from 1 to 2, in the direction of `entry`.
Scalar AwayFromZero(Scalar entry) { return entry == 0.0 ? 1.0 : entry / std::abs(entry) + entry / 2.0; }

}  // namespace

Tensor PositiveDefinite(Random& random, DType dtype, const Dims& shape) {
  const Tensor noise = random.Uniform(dtype, shape);
  return Tensor::Generate(dtype, shape, [&](int64_t t, int64_t i, int64_t j) -> Scalar {
    if (i == j) return Dominant(noise.rows()) + noise.at(t, i, i).real() / 2;
    return i > j ? noise.at(t, i, j) : std::conj(noise.at(t, j, i));
  });
}

Tensor WellConditionedTriangles(Random& random, DType dtype, const Dims& shape) {
  const Tensor noise = random.Uniform(dtype, shape);
  const double weight = 2 / Dominant(noise.rows());
  return Tensor::Generate(dtype, shape, [&](int64_t t, int64_t i, int64_t j) {
    return i == j ? AwayFromZero(noise.at(t, i, i)) : noise.at(t, i, j) * weight;
  });
}

Tensor WellConditioned(Random& random, DType dtype, const Dims& shape) {
  Tensor a = random.Uniform(dtype, shape);
  const double dominant = Dominant(a.cols());
  std::vector<int64_t> rows(a.rows());
  std::iota(rows.begin(), rows.end(), 0);
  for (int64_t t = 0; t < a.items(); ++t) {
    for (int64_t j = 0; j < a.cols(); ++j) {
      std::swap(rows[j], rows[random.Between(j, a.rows() - 1)]);
      a.at(t, rows[j], j) = AwayFromZero(a.at(t, rows[j], j)) * dominant;
    }
  }
  return a.Scaled(0.8 / dominant);  // Which keeps determinants near 1.
}

Tensor WithCondition(Random& random, DType dtype, int64_t n, double condition) {
  Tensor a = Tensor::Full(DType::kComplex128, {n, n}, 0);
  for (int64_t i = 0; i < n; ++i) a.at(0, n - 1 - i, i) = std::pow(condition, -i / std::max(n - 1.0, 1.0));
  for (int reflection = 0; reflection < 6; ++reflection) {
    const std::vector<Scalar> v = random.Uniform(dtype, {n}).values;
    double norm = 0;
    for (const Scalar entry : v) norm += std::norm(entry);
    for (int64_t i = 0; i < n; ++i) {
      Scalar projection = 0;
      for (int64_t j = 0; j < n; ++j) projection += a.at(0, i, j) * v[j];
      for (int64_t j = 0; j < n; ++j) a.at(0, i, j) -= 2 / norm * projection * std::conj(v[j]);
    }
    a = a.After(Transpose::kTranspose);
  }
  return Tensor::Of(dtype, a.shape, a.values);
}

Tensor PositiveWithCondition(Random& random, DType dtype, int64_t n, double condition) {
  const Tensor root = WithCondition(random, dtype, n, std::sqrt(condition));
  return Multiplied(root.After(Transpose::kConjugateTranspose), root);
}

Tensor Hilbert(DType dtype, int64_t n) {
  return Tensor::Generate(dtype, {n, n}, [](int64_t, int64_t i, int64_t j) { return 1.0 / (i + j + 1); });
}

Tensor Tridiagonal(DType dtype, const Dims& shape, double below, double diagonal, double above) {
  return Tensor::Generate(dtype, shape, [&](int64_t, int64_t i, int64_t j) {
    if (std::abs(i - j) == 1) return i > j ? below : above;
    return i == j ? diagonal : 0;
  });
}

Tensor TriangleOf(const Tensor& a, Triangle triangle, Scalar filler) {
  return Tensor::Generate(a.dtype, a.shape, [&](int64_t t, int64_t i, int64_t j) {
    return (triangle == Triangle::kLower ? i >= j : i <= j) ? a.at(t, i, j) : filler;
  });
}

Tensor WithDiagonal(Tensor a, Scalar value) {
  for (int64_t t = 0; t < a.items(); ++t) {
    for (int64_t k = 0; k < a.rows(); ++k) a.at(t, k, k) = Round(a.dtype, value);
  }
  return a;
}

Tensor StoredHermitian(const Tensor& a, Triangle triangle) {
  Tensor stored = TriangleOf(a, triangle, {kNan, kNan});
  if (!IsComplex(a.dtype)) return stored;
  for (int64_t t = 0; t < a.items(); ++t) {
    for (int64_t k = 0; k < a.rows(); ++k) stored.at(t, k, k).imag((t + k) % 2 == 0 ? kNan : 3);
  }
  return stored;
}

Tensor Multiplied(const Tensor& a, const Tensor& b) {
  const Tensor columns = b.After(Transpose::kTranspose);
  const auto row = [](const Tensor& x, int64_t t, int64_t i) {
    return x.values.data() + (t * x.rows() + i) * x.cols();
  };
  return Tensor::Generate(a.dtype, Join(a.batch(), {a.rows(), b.cols()}), [&](int64_t t, int64_t i, int64_t j) {
    return Scalar(verify::Dot(a.dtype, row(a, t, i), row(columns, t, j), a.cols()));
  });
}

}  // namespace linalg::conformance
