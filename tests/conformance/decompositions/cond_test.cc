// cond, in each of its norms.
#include <cmath>

#include "tests/conformance/decompositions/harness.h"

namespace linalg::conformance {
namespace {

using enum ConditionNorm;
constexpr std::array kNorms = {kTwo, kMinusTwo, kOne, kMinusOne, kInfinity, kMinusInfinity, kFrobenius};

class Cond : public DecompositionConformance {
 protected:
  Tensor In(ConditionNorm norm, const Tensor& a) {
    Use(random().Pick(kStorages));
    return Expect({"cond", {.norm = norm}}, {a})[0];
  }
};

// The inverse is {{1, -2, 5}, {0, 1, -4}, {0, 0, 1}}.
TEST_P(Cond, KnownAnswers) {
  const Tensor a = Of({3, 3}, {1, 2, 3, 0, 1, 4, 0, 0, 1});
  for (const auto& [norm, expected] : {std::pair(kOne, 80.0),
                                       {kMinusOne, 1},
                                       {kInfinity, 48},
                                       {kMinusInfinity, 1},
                                       {kFrobenius, std::sqrt(32 * 48)}}) {
    EXPECT_TRUE(Matches(In(norm, a), Reals({1, 1}, {expected}), 16));
  }
  const Tensor wide = Of({2, 3}, {0, 0, -8, 2, 0, 0});
  EXPECT_TRUE(Matches(In(kTwo, wide), Reals({1, 1}, {4}), 16));
  EXPECT_TRUE(Matches(In(kMinusTwo, wide), Reals({1, 1}, {0.25}), 16));
}

TEST_P(Cond, EveryNormAtAnyScale) {
  for (const int64_t n : {1, 2, 3, 8, 9, 17, 33}) {
    const Tensor a = WithCondition(random(), dtype(), n, 100);
    const Tensor batch = Stacked({a, a.Scaled(FarScales(dtype())[0]), a.Scaled(FarScales(dtype())[1])});
    for (const ConditionNorm norm : kNorms) In(norm, batch);
  }
}

TEST_P(Cond, IllConditionedAndRectangular) {
  const double condition = 1e-3 / epsilon();
  for (const auto [m, n] : kFewShapes) {
    if (n == 1) continue;
    std::vector<double> values(n, 1);
    values[n / 2] = 1 / condition;
    const Tensor a = WithSingularValues(random(), dtype(), m, n, values);
    for (const Tensor& turned : {a, a.After(Transpose::kTranspose)}) {
      EXPECT_TRUE(IsNear(In(kTwo, turned), Reals({1, 1}, {condition}), condition / 50));
    }
  }
}

// That a matrix is singular is an answer here, and not a failure.
TEST_P(Cond, SingularMatrices) {
  for (const int64_t n : {1, 2, 5, 17, 40}) {
    Tensor a = Tensor::Diagonal(dtype(), {3, n, n}, 2);
    a.SetItem(0, Full({n, n}, 0));
    a.at(2, n / 2, n / 2) = 0;
    for (const ConditionNorm norm : kNorms) {
      const double singular = norm == kMinusTwo && n > 1 ? 0 : kInf;
      EXPECT_TRUE(Matches(In(norm, a), Reals({3, 1, 1}, {kInf, norm == kFrobenius ? n : 1.0, singular}), 16));
    }
  }
}

TEST_P(Cond, BeyondTheReciprocalOfEpsilon) {
  const double small = epsilon() / 16;
  const Tensor a = Of({2, 2}, {1, 0, 0, small});
  for (const ConditionNorm norm : {kTwo, kOne, kInfinity, kFrobenius})
    EXPECT_TRUE(Matches(In(norm, a), Reals({1, 1}, {1 / small}), 16));
}

INSTANTIATE_TEST_SUITE_P(, Cond, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
