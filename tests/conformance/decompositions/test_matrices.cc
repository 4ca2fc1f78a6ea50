#include "tests/conformance/decompositions/test_matrices.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

namespace linalg::conformance {
namespace {

constexpr int kReflections = 3;

// (H a)^H, for the reflection H along v.
Tensor ReflectedAdjoint(const Tensor& a, const std::vector<Scalar>& v) {
  double square = 0;
  std::vector<Scalar> projections(a.cols());
  for (int64_t i = 0; i < a.rows(); ++i) {
    square += std::norm(v[i]);
    for (int64_t j = 0; j < a.cols(); ++j) projections[j] += std::conj(v[i]) * a.at(0, i, j);
  }
  Tensor turned{a.dtype, {a.cols(), a.rows()}, a.values};
  for (int64_t i = 0; i < a.rows(); ++i) {
    for (int64_t j = 0; j < a.cols(); ++j)
      turned.at(0, j, i) = std::conj(a.at(0, i, j) - 2 / square * v[i] * projections[j]);
  }
  return turned;
}

Tensor Disguised(Random& random, DType dtype, int64_t m, int64_t n, const std::vector<double>& values, bool hermitian) {
  Tensor a = Tensor::Full(DType::kComplex128, {m, n}, 0);
  for (int64_t k = 0; k < std::ssize(values); ++k) a.at(0, k, k) = values[k];
  for (int round = 0; round < kReflections; ++round) {
    const std::vector<Scalar> left = random.Uniform(dtype, {m}).values;
    a = ReflectedAdjoint(ReflectedAdjoint(a, left), hermitian ? left : random.Uniform(dtype, {n}).values);
  }
  return Tensor::Of(dtype, a.shape, a.values);
}

// What the kinds are written with.
struct Canvas {
  // entry(i, j, x) is given a uniform x.
  Tensor Entries(const std::function<Scalar(int64_t, int64_t, Scalar)>& entry) const {
    const Tensor noise = random.Uniform(dtype, {m, n});
    return Tensor::Generate(dtype, {m, n},
                            [&](int64_t, int64_t i, int64_t j) { return entry(i, j, noise.at(0, i, j)); });
  }

  Tensor Uniform(double scale) const { return random.Uniform(dtype, {m, n}).Scaled(scale); }

  // Tridiagonal if Hermitian, and otherwise upper bidiagonal. Each formula is given a position and a uniform number.
  Tensor Band(const std::function<Scalar(int64_t, Scalar)>& diagonal,
              const std::function<Scalar(int64_t, Scalar)>& beside) const {
    return Entries([&](int64_t i, int64_t j, Scalar x) -> Scalar {
      if (i == j) return diagonal(i, x);
      return (hermitian ? i - j : j - i) == 1 ? beside(std::min(i, j), x) : 0;
    });
  }

  // value(t) is given min(m, n) places from 0 to 1. With `signs`, eigenvalues are negative by chance.
  Tensor Spectrum(const std::function<double(double)>& value, bool signs = true) const {
    std::vector<double> values(std::min(m, n));
    for (size_t k = 0; k < values.size(); ++k)
      values[k] = value(Place(k, std::ssize(values))) * (signs && random.OneIn(2) ? -1 : 1);
    return Disguised(random, dtype, m, n, values, hermitian);
  }

  // Rows shrink by `down` from first to last, and columns by `across`. The largest entries are near 1.
  Tensor Graded(double down, double across) const {
    const auto weight = [](double ratio, double place) { return std::pow(ratio, ratio < 1 ? place : place - 1); };
    return Entries(
        [&](int64_t i, int64_t j, Scalar x) { return x * weight(down, Place(i, m)) * weight(across, Place(j, n)); });
  }

  // Blocks of Wilkinson's matrix, whose large eigenvalues come in very close pairs.
  Tensor Wilkinson(int64_t block, double glue) const {
    return Band([&](int64_t k, Scalar) { return std::abs(k % block - (block - 1) / 2.0); },
                [&](int64_t k, Scalar) { return (k + 1) % block == 0 ? glue : 1; });
  }

  static double Place(int64_t k, int64_t size) { return k / std::max(size - 1.0, 1.0); }

  Random& random;
  DType dtype;
  int64_t m;
  int64_t n;
  bool hermitian;
  Limits limits = Limits::Of(dtype);
  double eps = limits.epsilon;
};

struct Kind {
  std::string_view name;
  Tensor (*make)(const Canvas&);
};

Scalar AsGiven(int64_t /*k*/, Scalar x) { return x; }

// Neighbours differ in nature, since a large size gets only a few in a row.
constexpr auto kKinds = std::to_array<Kind>({
    {"uniform", [](const Canvas& c) { return c.Uniform(1); }},
    {"geometric spectrum", [](const Canvas& c) { return c.Spectrum([&](double t) { return std::pow(c.eps, t); }); }},
    {"graded downwards", [](const Canvas& c) { return c.Graded(c.eps, c.eps); }},
    {"zero", [](const Canvas& c) { return c.Uniform(0); }},
    {"near overflow", [](const Canvas& c) { return c.Uniform(c.limits.max / 4 / std::max(c.m, c.n)); }},
    {"glued Wilkinson", [](const Canvas& c) { return c.Wilkinson(c.n < 42 ? 5 : 21, std::sqrt(c.eps)); }},
    {"half rank", [](const Canvas& c) { return c.Spectrum([](double t) { return t < 0.5 ? 1 - t : 0; }); }},
    {"near underflow", [](const Canvas& c) { return c.Uniform(4 * c.limits.min_normal); }},
    {"clustered at 1", [](const Canvas& c) { return c.Spectrum([&](double t) { return 1 + 20 * c.eps * t; }, false); }},
    {"graded upwards", [](const Canvas& c) { return c.Graded(1 / c.eps, 1 / c.eps); }},
    {"identity", [](const Canvas& c) { return Tensor::Diagonal(c.dtype, {c.m, c.n}, 1); }},
    {"arithmetic spectrum", [](const Canvas& c) { return c.Spectrum([&](double t) { return 1 - t * (1 - c.eps); }); }},
    {"zero diagonal", [](const Canvas& c) { return c.Entries([](int64_t i, int64_t j, Scalar x) { return i == j ? 0 : x; }); }},
    {"subnormal", [](const Canvas& c) { return c.Uniform(c.limits.min_normal * std::sqrt(c.eps)); }},
    {"three repeated values", [](const Canvas& c) { return c.Spectrum([](double t) { return std::round(1 + 2 * t); }, false); }},
    {"band", [](const Canvas& c) { return c.Band(AsGiven, AsGiven); }},
    {"all ones", [](const Canvas& c) { return Tensor::Full(c.dtype, {c.m, c.n}, 1); }},
    {"graded over the whole range", [](const Canvas& c) { return c.Graded(std::sqrt(c.limits.min_normal), std::sqrt(c.limits.min_normal)); }},
    {"Wilkinson", [](const Canvas& c) { return c.Wilkinson(std::min(c.m, c.n), 0); }},
    {"clustered at eps", [](const Canvas& c) { return c.Spectrum([&](double t) { return t == 0 ? 1 : c.eps; }); }},
    {"diagonal", [](const Canvas& c) { return c.Band(AsGiven, [](int64_t, Scalar) { return 0; }); }},
    {"graded rows", [](const Canvas& c) { return c.Graded(c.eps * c.eps, 1); }},
    {"band with a zero diagonal", [](const Canvas& c) { return c.Band([](int64_t, Scalar) { return 0; }, [](int64_t, Scalar) { return 1; }); }},
    {"one small value", [](const Canvas& c) { return c.Spectrum([&](double t) { return t == 1 ? c.eps : 1; }); }},
    {"too small to square beside the identity", [](const Canvas& c) {
       return c.Entries([&](int64_t i, int64_t j, Scalar x) { return i == j ? 1 : x * std::sqrt(c.limits.min_normal) / 1024.0; });
     }},
    {"graded columns", [](const Canvas& c) { return c.Graded(1, 1 / (c.eps * c.eps)); }},
    {"band with some zeros", [](const Canvas& c) {
       return c.Band([](int64_t k, Scalar x) { return k % 3 == 1 ? 0 : x; }, [](int64_t k, Scalar x) { return k % 7 == 4 ? 0 : x; });
     }},
    {"zero rows and columns", [](const Canvas& c) { return c.Entries([](int64_t i, int64_t j, Scalar x) { return i % 3 == 0 || j % 3 == 0 ? 0 : x; }); }},
    {"band of every magnitude", [](const Canvas& c) {
       const auto any = [&](int64_t, Scalar x) { return x * std::pow(c.eps, c.random.Between(-20, 20) / 10.0); };
       return c.Band(any, any);
     }},
    {"reversal", [](const Canvas& c) { return c.Entries([&](int64_t i, int64_t j, Scalar) { return i + j == c.m - 1 ? 1 : 0; }); }},
    {"one huge entry among tiny ones", [](const Canvas& c) {
       return c.Entries([&](int64_t i, int64_t j, Scalar x) { return i == c.m - 1 && j == c.n / 2 ? c.limits.max / 8 : x * c.limits.min_normal; });
     }},
});

}  // namespace

Tensor WithEigenvalues(Random& random, DType dtype, int64_t n, const std::vector<double>& values) {
  return HermitianOf(Disguised(random, dtype, n, n, values, /*hermitian=*/true));
}

Tensor WithSingularValues(Random& random, DType dtype, int64_t m, int64_t n, const std::vector<double>& values) {
  return Disguised(random, dtype, m, n, values, /*hermitian=*/false);
}

Tensor HermitianOf(const Tensor& a) {
  return Tensor::Generate(a.dtype, a.shape, [&](int64_t t, int64_t i, int64_t j) -> Scalar {
    if (i == j) return a.at(t, i, i).real();
    return i > j ? a.at(t, i, j) : std::conj(a.at(t, j, i));
  });
}

std::vector<NamedMatrix> TestMatrices(Random& random, DType dtype, int64_t m, int64_t n, bool hermitian, int64_t first,
                                      int64_t most) {
  std::vector<NamedMatrix> matrices;
  for (int64_t k = 0; k < std::min<int64_t>(most, kKinds.size()); ++k) {
    const Kind& kind = kKinds.at((first + k) % kKinds.size());
    const Tensor a = kind.make({random, dtype, m, n, hermitian});
    matrices.push_back({std::string(kind.name), hermitian ? HermitianOf(a) : a});
  }
  return matrices;
}

Tensor Repeated(const Tensor& items, int64_t count) {
  Tensor all{items.dtype, {count, items.rows(), items.cols()}, {}};
  const int64_t size = ElementCount(all.shape);
  all.values.reserve(size);
  while (std::ssize(all.values) < size) {
    const int64_t more = std::min(std::ssize(items.values), size - std::ssize(all.values));
    all.values.insert(all.values.end(), items.values.begin(), items.values.begin() + more);
  }
  return all;
}

Tensor Stacked(const std::vector<Tensor>& matrices) {
  Tensor all{matrices[0].dtype, {std::ssize(matrices), matrices[0].rows(), matrices[0].cols()}, {}};
  for (const Tensor& matrix : matrices) all.values.insert(all.values.end(), matrix.values.begin(), matrix.values.end());
  return all;
}

}  // namespace linalg::conformance
