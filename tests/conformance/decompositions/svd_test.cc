// svd and svdvals: known answers.
#include <cmath>

#include "tests/conformance/decompositions/harness.h"

namespace linalg::conformance {
namespace {

class Svd : public DecompositionConformance {
 protected:
  // Of one matrix, alone and in a batch that fills vectors.
  void ExpectValues(const Tensor& a, const std::vector<double>& values, double tolerance) {
    for (const int64_t count : {1, std::ssize(a.values) <= 100 ? 19 : 2}) {
      const Tensor expected = Repeated(Reals({std::ssize(values)}, {values.begin(), values.end()}), count);
      EXPECT_TRUE(IsNear(Expect({"svd", {.full_matrices = false}}, {Repeated(a, count)})[1], expected, tolerance));
      EXPECT_TRUE(IsNear(Expect({"svdvals"}, {Repeated(a, count)})[0], expected, tolerance));
    }
  }
};

TEST_P(Svd, EntriesTooSmallToSquareBesideTheIdentity) {
  const double tiny = IsSingle() ? 1e-22 : 1e-160;
  const Tensor a = Tensor::Generate(
      dtype(), {3, 3}, [&](int64_t, int64_t i, int64_t j) { return (i == j ? 1 : 0) + tiny * (3 * i + j + 1); });
  ExpectValues(a, {1, 1, 1}, 8 * epsilon());
}

// Values that came from a^H a would be off by the root of epsilon.
TEST_P(Svd, SmallValuesAreNotLostInTheirSquares) {
  for (const auto [m, n] : kFewShapes) {
    std::vector<double> values(n);
    for (int64_t k = 0; k < n; ++k) values[k] = std::pow(1000 * epsilon(), k / std::max(n - 1.0, 1.0));
    const Tensor a = WithSingularValues(random(), dtype(), m, n, values);
    ExpectValues(a, values, 16 * std::sqrt(m) * epsilon());
    if (m > n) ExpectValues(a.After(Transpose::kTranspose), values, 16 * std::sqrt(m) * epsilon());
  }
}

TEST_P(Svd, TheShorterVectorOfEachPairIsNormalized) {
  const Scalar phase = IsComplex(dtype()) ? Scalar(0.6, 0.8) : -1;
  const auto expect = [&](const Tensor& a, const Tensor& u, const Tensor& vh) {
    const Results results = Expect({"svd", {.full_matrices = false}}, {a.Scaled(phase)});
    EXPECT_TRUE(IsNear(results[0], u, 8 * epsilon()));
    EXPECT_TRUE(IsNear(results[2], vh, 8 * epsilon()));
  };
  const Tensor swap = Of({2, 2}, {0, 1, 1, 0});
  expect(Of({2, 2}, {1, 0, 0, 2}), swap.Scaled(phase), swap);
  expect(Of({3, 2}, {1, 0, 0, 2, 0, 0}), Of({3, 2}, {0, phase, phase, 0, 0, 0}), swap);
  expect(Of({2, 3}, {1, 0, 0, 0, 2, 0}), swap, Of({2, 3}, {0, phase, 0, phase, 0, 0}));
}

TEST_P(Svd, FullMatricesOfALongThinOne) {
  Expect({"svd"}, {Uniform({1000, 4})}, /*most_columns=*/40);
  Expect({"svd"}, {Full({2, 3, 600}, 1)}, /*most_columns=*/40);
}

INSTANTIATE_TEST_SUITE_P(, Svd, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
