// matrix_power.
#include "tests/conformance/decompositions/harness.h"

namespace linalg::conformance {
namespace {

class MatrixPower : public DecompositionConformance {
 protected:
  Tensor Power(const Tensor& a, int64_t power) {
    const Results results = Answer({"matrix_power", {.power = power}}, {a});
    EXPECT_TRUE(Matches(results[1], Tensor::Full(DType::kInt32, results[1].shape, 0)));
    return results[0];
  }
};

TEST_P(MatrixPower, FibonacciNumbersAreExact) {
  const Tensor a = Of({2, 2}, {1, 1, 1, 0});
  EXPECT_TRUE(Matches(Power(a, 30), Of({2, 2}, {1346269, 832040, 832040, 514229})));
  EXPECT_TRUE(Matches(Power(a, -5), Of({2, 2}, {-3, 5, 5, -8})));
}

TEST_P(MatrixPower, EveryPatternOfSquaresAndProducts) {
  for (const int64_t n : {1, 3, 9, 33}) {
    const Tensor a = WellConditioned(random(), dtype(), {n < 33 ? 5 : 2, n, n});
    for (int64_t power = -9; power <= 17; ++power) {
      Use(random().Pick(kStorages));
      Expect({"matrix_power", {.power = power}}, {a}, /*most_columns=*/4);
    }
  }
}

TEST_P(MatrixPower, TheGreatestPowersOfACyclicShift) {
  for (const int64_t n : {7, 37}) {
    const auto shift = [&](int64_t by) {
      return Tensor::Generate(dtype(), {2, n, n},
                              [&](int64_t, int64_t i, int64_t j) { return (j + by % n - i) % n == 0 ? 1 : 0; });
    };
    for (const int64_t power : {int64_t{1} << 32, INT64_MAX, -INT64_MAX, INT64_MIN}) {
      EXPECT_TRUE(Matches(Power(shift(1), power), shift(power)));
    }
  }
}

TEST_P(MatrixPower, ZeroAndOneDoNoArithmetic) {
  for (const int64_t n : {1, 4, 40}) {
    Tensor a = Uniform({3, n, n});
    a.at(1, n - 1, 0) = kNan;
    a.at(2, 0, 0) = kInf;
    EXPECT_TRUE(Matches(Power(a, 0), Tensor::Diagonal(dtype(), a.shape, 1)));
    EXPECT_TRUE(Matches(Power(a, 1), a));
  }
}

TEST_P(MatrixPower, OnlyANegativePowerNeedsAnInverse) {
  for (const int64_t n : {1, 3, 9, 33}) {
    Tensor sound;
    const Sample sample =
        WithFaults([&](const Dims& shape) { return sound = WellConditioned(random(), dtype(), shape); }, n, n,
                   ZeroColumnFaults(n));
    Expect({"matrix_power"}, {sample.a}, /*most_columns=*/4);
    for (const int64_t power : {-1, -3})
      ExpectIsolated({"matrix_power", {.power = power}}, {sample.a}, {sound}, sample.infos);
  }
}

INSTANTIATE_TEST_SUITE_P(, MatrixPower, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
