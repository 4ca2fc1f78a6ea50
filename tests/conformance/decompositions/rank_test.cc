// pinv, matrix_rank and least_squares with min_norm, which drop the same singular values.
#include <cmath>

#include "tests/conformance/decompositions/harness.h"

namespace linalg::conformance {
namespace {

// Matrices, and what they should give.
struct Truncated {
  Tensor a;
  Tensor inverse;
  Tensor ranks;
};

class Rank : public DecompositionConformance {
 protected:
  // Item t has a rank that goes round from the largest down to `least`. The values that count are from 1 to 1/4, and
  // the others are `dropped`.
  Truncated OfEveryRank(int64_t m, int64_t n, double dropped, bool hermitian = false, int64_t least = 1) {
    const int64_t k = std::min(m, n);
    const int64_t count = k <= 8 ? 19 : 3;
    std::vector<Tensor> a;
    std::vector<Tensor> inverse;
    std::vector<Scalar> ranks;
    for (int64_t t = 0; t < count; ++t) {
      const int64_t rank = k - t * (1 + k / 3) % (k + 1 - least);
      std::vector<double> values(k, dropped);
      std::vector<double> reciprocals(rank);
      for (int64_t j = 0; j < rank; ++j) {
        values[j] = (1 - 0.75 * j / rank) * (j % 2 == 0 ? -1 : 1);
        reciprocals[j] = 1 / values[j];
      }
      const auto with = [&](Random& source, const std::vector<double>& spectrum) {
        return hermitian ? WithEigenvalues(source, dtype(), n, spectrum)
                         : WithSingularValues(source, dtype(), m, n, spectrum);
      };
      Random same = random();
      a.push_back(with(random(), values));
      inverse.push_back(with(same, reciprocals).After(Transpose::kConjugateTranspose));
      ranks.emplace_back(rank);
    }
    return {Stacked(a), Stacked(inverse), Tensor::Of(DType::kInt64, {count, 1, 1}, ranks)};
  }

  // `scale` is that of the matrices.
  void ExpectTruncated(const Truncated& known, const verify::Options& options, double scale = 1) {
    const Tensor a = known.a.Scaled(scale);
    const double tolerance = 4 * verify::kResidualLimit * std::sqrt(std::max(a.rows(), a.cols())) * epsilon();
    Use(random().Pick(kStorages));
    EXPECT_TRUE(Matches(Expect({"matrix_rank", options}, {a})[0], known.ranks));
    EXPECT_TRUE(IsNear(Expect({"pinv", options}, {a}, /*most_columns=*/8)[0].Scaled(scale), known.inverse, tolerance));
    if (options.atol || options.hermitian) return;
    const Tensor b = Uniform({a.items(), a.rows(), 2});
    const Tensor x = Expect({"least_squares", {.rtol = options.rtol, .min_norm = true}}, {a, b})[0];
    EXPECT_TRUE(IsNear(x.Scaled(scale), Multiplied(known.inverse, b), tolerance * std::sqrt(a.rows())));
  }

  Tensor Shortest(const Tensor& a, const Tensor& b) {
    return Run(OperationNamed("least_squares"), {a, b}, Attributes().Set("min_norm", true))[0];
  }
};

TEST_P(Rank, EachItemHasItsOwnCutoff) {
  const Tensor a = Of({4, 2, 2}, {1e-20, 0, 0, 1e-20, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 4});
  const Tensor inverse = Of({4, 2, 2}, {1e20, 0, 0, 1e20, 0.25, 0.25, 0.25, 0.25, 0, 0, 0, 0, 0, 0, 0, 0.25});
  for (const bool hermitian : {false, true}) {
    EXPECT_TRUE(Matches(Expect({"matrix_rank", {.hermitian = hermitian}}, {a})[0],
                        Tensor::Of(DType::kInt64, {4, 1, 1}, {2, 1, 0, 1})));
    EXPECT_TRUE(Matches(Expect({"pinv", {.hermitian = hermitian}}, {a})[0], inverse, 16));
  }
}

TEST_P(Rank, KnownShortestSolutions) {
  EXPECT_TRUE(Matches(Shortest(Of({3, 2}, {1, 2, 2, 4, 2, 4}), Of({3}, {5, 10, 10})), Of({2}, {1, 2}), 16));
  EXPECT_TRUE(Matches(Shortest(Of({1, 3}, {1, 2, 2}), Of({1}, {9})), Of({3}, {1, 2, 2}), 16));
  const Tensor a = Repeated(Of({2, 3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 2, 0, 0, 0, 4}), 301);
  const Tensor x = Repeated(Of({2, 3, 1}, {1, 1, 1, 0, 0.5, 0.25}), 301).Reshaped({301, 3});
  for (int call = 0; call < 10; ++call) EXPECT_TRUE(IsNear(Shortest(a, Full({3}, 1)), x, 4 * epsilon()));
}

TEST_P(Rank, RelativeCutoff) {
  for (const auto [m, n] : kFewShapes) {
    ExpectTruncated(OfEveryRank(m, n, 0.01), {.rtol = 0.05});
    if (m > n) ExpectTruncated(OfEveryRank(n, m, 0.01), {.rtol = 0.05});
    if (m == n) ExpectTruncated(OfEveryRank(n, n, -0.01, /*hermitian=*/true), {.rtol = 0.05, .hermitian = true});
  }
}

// In these shapes, what rounding leaves of a zero is well below max(m, n) eps.
TEST_P(Rank, DefaultCutoff) {
  for (const auto [m, n] : {Sides{12, 12}, {33, 33}, {40, 3}, {3, 40}, {300, 20}}) {
    ExpectTruncated(OfEveryRank(m, n, 0, /*hermitian=*/false, /*least=*/0), {});
    if (m == n) ExpectTruncated(OfEveryRank(n, n, 0, /*hermitian=*/true), {.hermitian = true});
  }
}

// A cut-off of m eps would be 0.012 in single precision. Equal entries are the worst case for rounding in a long sum.
TEST_P(Rank, DefaultCutoffOfALongMatrix) {
  constexpr int64_t kRows = 100000;
  const Tensor sound = WithSingularValues(random(), dtype(), kRows, 3, {1, 0.1, 0.005});
  EXPECT_TRUE(IsNear(Shortest(sound, Multiplied(sound, Full({3, 1}, 1))), Full({3, 1}, 1), 1e-2));
  const Tensor repeated = Full({kRows, 2}, 0.1);
  EXPECT_TRUE(IsNear(Shortest(repeated, Full({kRows, 1}, 0.2)), Full({2, 1}, 1), 1e-2));
}

TEST_P(Rank, ScalesWhoseSquaresAreOutOfRange) {
  for (const auto [m, n] : {Sides{3, 3}, {9, 4}, {4, 9}, {34, 34}}) {
    for (const double scale : FarScales(dtype())) ExpectTruncated(OfEveryRank(m, n, 0.01), {.rtol = 0.05}, scale);
  }
}

TEST_P(Rank, AValueCountsOnlyAboveBothCutoffs) {
  const auto rank = [&](double least, const verify::Options& options) {
    Tensor a = Tensor::Diagonal(dtype(), {8, 3}, 4);
    a.at(0, 1, 1) = least;
    const int64_t found = Expect({"matrix_rank", options}, {a})[0].Integer(0);
    EXPECT_TRUE(IsNear(Answer({"pinv", options}, {a})[0].Scaled(least),
                       Tensor::Generate(dtype(), {3, 8},
                                        [&](int64_t, int64_t i, int64_t j) {
                                          return i != j || found == 0 ? 0 : i != 1 ? least / 4 : found - 2;
                                        }),
                       8 * epsilon()));
    return found;
  };
  const double usual = 8 * epsilon() * 4;
  EXPECT_EQ(rank(usual * 1.25, {}), 3);
  EXPECT_EQ(rank(usual * 0.75, {}), 2);
  EXPECT_EQ(rank(usual / 2, {.rtol = 0}), 3);
  EXPECT_EQ(rank(usual / 2, {.atol = usual / 4}), 3);
  EXPECT_EQ(rank(1, {.atol = 0.9}), 3);
  EXPECT_EQ(rank(1, {.atol = 1.1}), 2);
  EXPECT_EQ(rank(1, {.rtol = 0.3, .atol = 0.9}), 2);
  EXPECT_EQ(rank(1, {.rtol = 0.2, .atol = 1.1}), 2);
  EXPECT_EQ(rank(1, {.rtol = 0.2, .atol = 0.9}), 3);
  EXPECT_EQ(rank(1, {.atol = 5}), 0);
}

TEST_P(Rank, ShortestSolutionsBroadcast) {
  const Form form = {"least_squares", {.rtol = 0.05, .min_norm = true}};
  for (const auto [m, n] : {Sides{5, 3}, {3, 5}, {34, 34}}) {
    const Tensor a = OfEveryRank(m, n, 0).a;
    for (const Storage storage : kStorages) {
      Use(storage);
      Expect(form, {a.Item(1), Uniform({2, 3, m, 1})});
      Expect(form, {a, Uniform({m, 9})});
      Expect(form, {a, Uniform({m, 0})});
    }
  }
  EXPECT_TRUE(Matches(Shortest(Full({2, 0, 3}, 0), Full({2, 0, 2}, 0)), Full({2, 3, 2}, 0)));
  EXPECT_TRUE(Matches(Shortest(Full({2, 3, 0}, 0), Full({2, 3, 2}, 1)), Full({2, 0, 2}, 0)));
}

TEST_P(Rank, ShortestSolutionsBesideNanAndInf) {
  for (const auto [m, n] : kFewShapes) {
    Tensor sound;
    const Sample sample = WithFaults([&](const Dims& shape) { return sound = Uniform(shape); }, m, n,
                                     NotFiniteFaults(dtype(), m, n, /*anywhere=*/true));
    const Tensor b = Uniform({sound.items(), m, 2});
    ExpectIsolated({"least_squares", {.min_norm = true}}, {sample.a, b}, {sound, b}, sample.infos);
  }
}

INSTANTIATE_TEST_SUITE_P(, Rank, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
