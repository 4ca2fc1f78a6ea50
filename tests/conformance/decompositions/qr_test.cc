// qr and qr_raw, against reference LAPACK, whose signs NumPy's users know.
#include <cmath>

#include "tests/conformance/decompositions/harness.h"
#include "tests/conformance/lapack.h"

namespace linalg::conformance {
namespace {

class Qr : public DecompositionConformance {
 protected:
  // The reflectors must be well determined, and the norm near 1.
  void ExpectAsLapack(const Tensor& a) {
    const int64_t m = a.rows();
    const int64_t k = std::min(m, a.cols());
    const double tolerance = verify::kResidualLimit * std::sqrt(m) * epsilon();
    Use(random().Pick(kStorages));
    const Results raw = Answer({"qr_raw"}, {a});
    std::vector<Tensor> r;
    for (int64_t t = 0; t < a.items(); ++t) {
      const LapackReflectors lapack = LapackGeqrf(a.Item(t));
      EXPECT_TRUE(IsNear(raw[0].Item(t), lapack.h, tolerance)) << "of h of item " << t;
      EXPECT_TRUE(IsNear(raw[1].Item(t), lapack.tau.Reshaped({k, 1}), tolerance)) << "of tau of item " << t;
      r.push_back(TriangleOf(lapack.h.After(Transpose::kTranspose), Triangle::kUpper, 0));
    }
    for (const QrMode mode : {QrMode::kReduced, QrMode::kComplete, QrMode::kR}) {
      if (mode == QrMode::kComplete && m > 300) continue;
      const int64_t rows = mode == QrMode::kComplete ? m : k;
      const Tensor expected = Tensor::Generate(dtype(), {a.items(), rows, a.cols()},
                                               [&](int64_t t, int64_t i, int64_t j) { return r[t].at(0, i, j); });
      EXPECT_TRUE(IsNear(Answer({"qr", {.mode = mode}}, {a})[1], expected, tolerance));
    }
  }

  // Its first min(m, n) columns are well conditioned.
  Tensor FullRank(int64_t count, int64_t m, int64_t n) {
    const Tensor leading = WellConditioned(random(), dtype(), {count, m, std::min(m, n)});
    const Tensor rest = Uniform({count, m, n}).Scaled(1 / std::sqrt(m));
    const double scale = std::min(1.0, 4 * std::sqrt(1.0 * n / m));
    return Tensor::Generate(dtype(), rest.shape, [&](int64_t t, int64_t i, int64_t j) {
      return scale * (j < m ? leading : rest).at(t, i, j);
    });
  }
};

TEST_P(Qr, ReflectorsAreLapacks) {
  for (const int64_t n : kFewOrders) {
    for (const int64_t count : {1, n <= 17 ? 19 : 3}) {
      for (const auto [rows, cols] : {Sides{n, n}, {n + 3, n}, {n, n + 2}}) ExpectAsLapack(FullRank(count, rows, cols));
    }
  }
}

TEST_P(Qr, LargeReflectorsAreLapacks) {
  for (const auto [m, n] : {Sides{129, 129}, {200, 200}, {1000, 4}, {300, 40}, {40, 300}, {3000, 70}})
    ExpectAsLapack(FullRank(1, m, n));
  if (OnGpu()) ExpectAsLapack(FullRank(277, 48, 40));
}

// A column that is real and already in place gets tau = 0 and keeps its sign.
TEST_P(Qr, NothingIsReflectedNeedlessly) {
  for (const auto [m, n] : kFewShapes) {
    Tensor a = TriangleOf(Uniform({3, m, n}), Triangle::kUpper, 0);
    for (int64_t k = 0; k < n; ++k) a.at(0, k, k).imag(0);
    a.SetItem(1, Full({m, n}, 0));
    ExpectAsLapack(a);
  }
}

TEST_P(Qr, KnownAnswer) {
  const Results results = Answer({"qr", {.mode = QrMode::kComplete}}, {Of({2, 1}, {3, 4})});
  EXPECT_TRUE(Matches(results[0], Of({2, 2}, {-0.6, -0.8, -0.8, 0.6}), 8));
  EXPECT_TRUE(Matches(results[1], Of({2, 1}, {-5, 0}), 8));
}

TEST_P(Qr, CompleteQOfALongThinMatrix) {
  Expect({"qr", {.mode = QrMode::kComplete}}, {Uniform({1000, 4})}, /*most_columns=*/40);
}

INSTANTIATE_TEST_SUITE_P(, Qr, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
