// eigh and eigvalsh: known answers, and the generalized problem.
#include <cmath>
#include <numbers>

#include "tests/conformance/decompositions/harness.h"

namespace linalg::conformance {
namespace {

class Eigh : public DecompositionConformance {
 protected:
  // Of one matrix, alone and in a batch that fills vectors.
  void ExpectValues(const Tensor& a, const std::vector<Scalar>& values, double tolerance) {
    for (const int64_t count : {1, a.rows() <= 32 ? 19 : 2}) {
      for (const std::string_view operation : {"eigh", "eigvalsh"}) {
        EXPECT_TRUE(IsNear(Expect({operation}, {Repeated(a, count)})[0], Repeated(Reals({a.rows()}, values), count),
                           tolerance));
      }
    }
  }

  Tensor Hermitian(const Dims& shape) { return HermitianOf(Uniform(shape)); }
  Tensor Positive(const Dims& shape) { return PositiveDefinite(random(), dtype(), shape); }

  void ExpectWithB(const Tensor& a, const Tensor& b) {
    for (const std::string_view operation : {"eigh", "eigvalsh"}) {
      Use(random().Pick(kStorages));
      Expect({operation, {.triangle = random().Pick(kTriangles)}}, {a, b});
    }
  }
};

TEST_P(Eigh, ReadsOneTriangle) {
  for (const std::string_view name : {"eigh", "eigvalsh"}) {
    const auto values = [&](double upper_entry, const Attributes& attributes) {
      return Run(OperationNamed(name), {Of({2, 2}, {2, upper_entry, 1, 2})}, attributes)[0];
    };
    EXPECT_TRUE(Matches(values(50, {}), Reals({2}, {1, 3}), 8));
    EXPECT_TRUE(Matches(values(50, Attributes().Set("triangle", Triangle::kLower)), Reals({2}, {1, 3}), 8));
    EXPECT_TRUE(Matches(values(50, Attributes().Set("triangle", Triangle::kUpper)), Reals({2}, {-48, 52}), 8));
    EXPECT_TRUE(Matches(values(kNan, {}), Reals({2}, {1, 3}), 8));
  }
}

// Closed formulas lose half the digits of these.
TEST_P(Eigh, NearlyRepeatedValuesOfOrderThree) {
  const double small = IsSingle() ? 1e-4 : 1e-9;
  const double tolerance = 45 * epsilon();  // 1e-14 in double precision.
  const Tensor near_identity = WithDiagonal(Full({3, 3}, small), 1 + small);
  const Tensor near_ones = WithDiagonal(Full({3, 3}, 1), 1 + small);
  ExpectValues(near_identity, {1, 1, 1 + 3 * small}, tolerance);
  ExpectValues(near_ones, {small, small, 3 + small}, tolerance);
  for (const Tensor& a : {near_identity, near_ones}) {
    const Tensor v = Answer({"eigh"}, {a})[1];
    EXPECT_TRUE(IsNear(Multiplied(v.After(Transpose::kConjugateTranspose), v), Tensor::Diagonal(dtype(), {3, 3}, 1),
                       tolerance));
  }
}

TEST_P(Eigh, EntriesWhoseSquaresAreOutOfRange) {
  for (const double s : IsSingle() ? std::array{1e-30, 1e30} : std::array{1e-200, 1e200}) {
    ExpectValues(Of({2, 2}, {2 * s, s, s, 2 * s}), {s, 3 * s}, 12 * epsilon() * s);
  }
}

TEST_P(Eigh, SecondDifferences) {
  for (const int64_t n : {3, 8, 32, 100}) {
    std::vector<Scalar> values(n);
    for (int64_t k = 0; k < n; ++k) values[k] = 2 - 2 * std::cos((k + 1) * std::numbers::pi / (n + 1));
    ExpectValues(Tridiagonal(dtype(), {n, n}, -1, 2, -1), values, 450 * epsilon());  // 1e-13 in double precision.
  }
}

// Where moduli are tied, as here, a rule that took the largest would leave the choice to rounding.
TEST_P(Eigh, TheFirstLargeEntryOfEachVectorIsPositive) {
  const double half = std::sqrt(0.5);
  const Scalar phase = IsComplex(dtype()) ? Scalar(0.6, 0.8) : -1;
  EXPECT_TRUE(IsNear(Answer({"eigh"}, {Of({2, 2}, {2, std::conj(phase), phase, 2})})[1],
                     Of({2, 2}, {half, half, -half * phase, half * phase}), 8 * epsilon()));
  EXPECT_TRUE(IsNear(Answer({"eigh"}, {Tridiagonal(dtype(), {3, 3}, -1, 2, -1)})[1],
                     Of({3, 3}, {0.5, half, -0.5, half, 0, half, 0.5, -half, -0.5}), 16 * epsilon()));
}

TEST_P(Eigh, ADiagonalIsSortedWithItsVectors) {
  for (const int64_t n : kFewOrders) {
    const Results results =
        Answer({"eigh"},
               {Tensor::Generate(dtype(), {n, n}, [](int64_t, int64_t i, int64_t j) { return i == j ? 2 - i : 0; })});
    EXPECT_TRUE(
        IsNear(results[0],
               Tensor::Generate(RealDTypeOf(dtype()), {n, 1}, [&](int64_t, int64_t i, int64_t) { return 3 - n + i; }),
               4 * n * epsilon()));
    EXPECT_TRUE(
        IsNear(results[1],
               Tensor::Generate(dtype(), {n, n}, [&](int64_t, int64_t i, int64_t j) { return i + j == n - 1 ? 1 : 0; }),
               4 * epsilon()));
  }
}

TEST_P(Eigh, KnownAnswerWithB) {
  const Results results = Expect({"eigh"}, {Of({2, 2}, {8, 0, 0, -16}), Of({2, 2}, {4, 0, 0, 16})});
  EXPECT_TRUE(Matches(results[0], Reals({2, 1}, {-1, 2}), 4));
  EXPECT_TRUE(IsNear(results[1], Of({2, 2}, {0, 0.5, 0.25, 0}), 4 * epsilon()));
}

TEST_P(Eigh, WithB) {
  for (const int64_t n : kFewOrders) {
    for (const int64_t count : {1, n <= 9 ? 35 : 3}) {
      const Tensor a = Hermitian({count, n, n});
      ExpectWithB(a, Positive({count, n, n}));
    }
  }
  for (const Dims& shape : {Dims{3, 0, 0}, {0, 5, 5}}) ExpectWithB(Full(shape, 0), Full(shape, 0));
}

TEST_P(Eigh, WithBBroadcast) {
  for (const int64_t n : {1, 4, 17}) {
    for (const auto& [of_a, of_b] : std::vector<std::array<Dims, 2>>{{{{}, {5}}}, {{{5}, {}}}, {{{2, 1}, {3}}}}) {
      const Tensor a = Hermitian(Join(of_a, {n, n}));
      ExpectWithB(a, Positive(Join(of_b, {n, n})));
    }
  }
}

TEST_P(Eigh, WithBInOtherUnits) {
  for (const int64_t n : {2, 5, 17, 40}) {
    const Tensor a = Hermitian({3, n, n});
    const Tensor b = Positive({3, n, n});
    for (const double scale : FarScales(dtype())) {
      ExpectWithB(a.Scaled(scale), b.Scaled(scale));
      ExpectWithB(a, b.Scaled(scale));
    }
  }
}

TEST_P(Eigh, ABadBTouchesNoNeighbour) {
  for (const int64_t n : {1, 3, 8, 17, 40}) {
    std::vector<Fault> faults = NotFiniteFaults(dtype(), n, n, /*anywhere=*/false);
    const int64_t not_finite = std::ssize(faults);
    for (const int64_t k : FaultPositions(n))
      faults.push_back({static_cast<int32_t>(k + 1), [k](Tensor& b) { b.at(0, k, k) = -1; }});
    Tensor b;
    const Sample bad = WithFaults([&](const Dims& shape) { return b = Positive(shape); }, n, n, faults);
    const Tensor a = Hermitian(b.shape);
    // The same faults in a, where only the first ones matter.
    Sample bad_a = b;
    for (int64_t t = 0; t < 2 * not_finite; ++t) {
      bad_a.a.SetItem(t, bad.a.Item(t));
      bad_a.infos.values[t] = bad.infos.values[t];
    }
    for (const std::string_view operation : {"eigh", "eigvalsh"}) {
      ExpectIsolated({operation}, {a, bad.a}, {a, b}, bad.infos);
      ExpectIsolated({operation}, {bad_a.a, b}, {b, b}, bad_a.infos);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Eigh, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
