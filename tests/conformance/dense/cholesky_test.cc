// cholesky, cholesky_solve and positive_solve.
#include <cmath>

#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {
namespace {

class Cholesky : public SolverConformance {
 protected:
  Tensor Positive(const Dims& shape) { return PositiveDefinite(random(), dtype(), shape); }

  // All three operations. The sample's lower triangle counts, whichever they are given.
  void Expect(const Sample& sample, const Tensor& b, Triangle triangle) {
    const Attributes attributes = Attributes().Set("triangle", triangle);
    const Transpose flip = triangle == Triangle::kLower ? Transpose::kNone : Transpose::kConjugateTranspose;
    const Tensor stored = StoredHermitian(sample.a.After(flip), triangle);
    const std::vector<Tensor> factored = Run(OperationNamed("cholesky"), {stored}, attributes);
    const Verdicts verdicts(sample, {}, factored[1]);
    const Tensor c = verdicts.SoundResult(factored[0], {stored.rows(), stored.cols()});
    EXPECT_TRUE(IsCholeskyFactor(c.After(flip), verdicts.Sound(sample.a)));

    ExpectSolutions(Run(OperationNamed("positive_solve"), {stored, b}, attributes), sample, b);

    Sample as_factored = sample;
    for (Scalar& info : as_factored.infos.values) info = info == 0.0 ? 0 : kInfoNotFinite;
    const Tensor factor = TriangleOf(factored[0], triangle, {kNan, kNan});
    ExpectSolutions(Run(OperationNamed("cholesky_solve"), {factor, b}, attributes), as_factored, b);
  }

  void Expect(const std::vector<Shapes>& list) {
    ForEach(list, [&](const Shapes& shapes) {
      const Tensor a = Positive(shapes.a);
      const Tensor b = Uniform(shapes.b);
      Expect(a, b, random().Pick(kTriangles));
    });
  }

  void ExpectFaults(int64_t n, int64_t columns, const std::vector<Fault>& faults) {
    const Sample sample = WithFaults([&](const Dims& shape) { return Positive(shape); }, n, n, faults);
    for (const Triangle triangle : kTriangles) {
      Use(random().Pick(kStorages));
      Expect(sample, Uniform({sample.a.items(), n, columns}), triangle);
    }
  }

  // By turns a negative diagonal, a zero one, and a positive one that is too small for its row.
  static std::vector<Fault> IndefiniteFaults(int64_t n) {
    std::vector<Fault> faults;
    for (const int64_t k : FaultPositions(n)) {
      faults.push_back({static_cast<int32_t>(k + 1), [=](Tensor& a) {
                          a.at(0, n - 1, n - 1) = -1;
                          a.at(0, k, k) = k % 3 - 1;
                          if (k % 3 == 2) a.at(0, k, k / 2) = 64;
                        }});
    }
    return faults;
  }
};

TEST_P(Cholesky, EveryKernelBriefly) {
  Expect(BriefShapes());
  Expect({Shapes::Of(1, 260, 1)});
  for (const int64_t n : {3, 40}) ExpectFaults(n, 1, IndefiniteFaults(n));
}

TEST_P(Cholesky, KnownFactor) {
  const Tensor a = Of({2, 2}, {4, 2, 2, 10});
  EXPECT_TRUE(Matches(Run(OperationNamed("cholesky"), {a})[0], Of({2, 2}, {2, 0, 1, 3}), 4));
  EXPECT_TRUE(Matches(Run(OperationNamed("cholesky"), {a}, Attributes().Set("triangle", Triangle::kUpper))[0],
                      Of({2, 2}, {2, 1, 0, 3}), 4));
}

TEST_P(Cholesky, LargeOrders) { Expect({Shapes::Of(1, 257, 2), Shapes::Of(2, 449, 1), Shapes::Of(1, 601, 2)}); }

// Multiplying the factor out would take a minute, so it is judged by what it solves.
TEST_P(Cholesky, VeryLargeMatrices) {
  for (const Dims& shape : {Dims{1, 2049, 2049}, Dims{2, 2200, 2200}}) {
    if (shape[0] > 1 && GetParam().device != Device::kGpu) continue;  // The CPU takes items one by one.
    const Tensor a = Positive(shape);
    const Tensor b = Uniform({a.rows(), 1});
    for (const Triangle triangle : kTriangles) {
      const Attributes attributes = Attributes().Set("triangle", triangle);
      const Tensor factor = Run(OperationNamed("cholesky"), {a}, attributes)[0];
      EXPECT_TRUE(Matches(factor, TriangleOf(factor, triangle, 0)));
      ExpectSolutions(Run(OperationNamed("cholesky_solve"), {factor, b}, attributes), a, b);
    }
  }
}

TEST_P(Cholesky, IllConditioned) {
  for (const int64_t n : {2, 9, 32, 65}) {
    const Tensor a = PositiveWithCondition(random(), dtype(), n, 0.01 / Limits::Of(dtype()).epsilon);
    for (const Triangle triangle : kTriangles) Expect(a, Uniform({n, 2}), triangle);
  }
}

TEST_P(Cholesky, NotPositiveDefinite) {
  for (const int64_t n : {1, 2, 4, 7, 16, 20, 32, 33, 70})
    ExpectFaults(n, n == 7 || n == 33 ? 0 : 1, IndefiniteFaults(n));
}

TEST_P(Cholesky, FaultsFarApart) {
  ExpectFaults(290, 1,
               {{261, [](Tensor& a) { a.at(0, 260, 260) = -1; }},
                {41, [](Tensor& a) { a.at(0, 40, 40) = a.at(0, 260, 260) = -1; }},
                {kInfoNotFinite, [](Tensor& a) {
                   a.at(0, 40, 40) = -1;
                   a.at(0, 289, 200) = kNan;
                 }}});
}

// A GPU cannot start all their rows of tiles at once.
TEST_P(Cholesky, ManyEqualItemsGetEqualFactors) {
  const Tensor a = Positive({1, 70, 70});
  const Tensor alone = Run(OperationNamed("cholesky"), {a})[0];
  EXPECT_TRUE(IsCholeskyFactor(alone, a));
  EXPECT_TRUE(Matches(Run(OperationNamed("cholesky"), {a.WithBatch({600})})[0], alone.WithBatch({600}), 70));
}

TEST_P(Cholesky, SemidefiniteAndOverflowingMatricesAreNotPositive) {
  for (const int64_t n : {2, 5, 16, 32, 70}) {
    std::vector<Fault> faults = {{1, [](Tensor& a) { a = Full(a.shape, 0); }},
                                 {2, [](Tensor& a) { a = Full(a.shape, 1); }}};
    for (const int64_t k : {n / 2, n - 1}) {
      faults.push_back({static_cast<int32_t>(k + 1), [k](Tensor& a) {
                          a = Tensor::Diagonal(dtype(), a.shape, 0.25);
                          a.at(0, k, 0) = Limits::Of(dtype()).max;
                        }});
    }
    ExpectFaults(n, 1, faults);
  }
}

TEST_P(Cholesky, NotFinite) {
  for (const int64_t n : {1, 2, 6, 16, 32, 33, 70}) {
    ExpectFaults(n, n == 6 ? 0 : 2, NotFiniteFaults(dtype(), n, n, /*anywhere=*/false));
  }
}

TEST_P(Cholesky, BroadcastMatrixFailsInEveryItem) {
  for (const int64_t n : {4, 40}) {
    Sample sample = Positive({n, n});
    sample.a.at(0, n - 2, n - 2) = -1;
    sample.infos.values[0] = n - 1;
    for (const int64_t columns : {1, 2}) Expect(sample, Uniform({5, n, columns}), Triangle::kLower);
  }
}

TEST_P(Cholesky, SuppliedFactorWithAZeroOrNotFiniteEntry) {
  for (const int64_t n : {1, 5, 32, 70}) {
    std::vector<Fault> faults = NotFiniteFaults(dtype(), n, n, /*anywhere=*/false);
    for (Fault& fault : ZeroColumnFaults(n)) faults.push_back(std::move(fault));
    Sample sample =
        WithFaults([&](const Dims& shape) { return TriangleOf(Positive(shape), Triangle::kLower, 0); }, n, n, faults);
    const Tensor lower = sample.a;
    const Tensor upper = lower.After(Transpose::kConjugateTranspose);
    sample.a = Multiplied(lower, upper);
    const Tensor b = Uniform({n, 1});
    ExpectSolutions(Run(OperationNamed("cholesky_solve"), {lower, b}), sample, b);
    ExpectSolutions(Run(OperationNamed("cholesky_solve"), {upper, b}, Attributes().Set("triangle", Triangle::kUpper)),
                    sample, b);
  }
}

TEST_P(Cholesky, NanInBSpoilsOnlyItsColumn) {
  for (const int64_t n : {4, 40}) {
    const Tensor a = Tensor::Diagonal(dtype(), {9, n, n}, 1);
    Tensor b = Full({9, n, 2}, 1);
    b.at(4, 0, 0) = kNan;
    for (const Operation* operation : {&OperationNamed("positive_solve"), &OperationNamed("cholesky_solve")}) {
      std::vector<Tensor> results = Run(*operation, {a, b});
      EXPECT_TRUE(Matches(results[1], Sample(a).infos));
      EXPECT_TRUE(std::isnan(results[0].at(4, 0, 0).real()));
      for (int64_t i = 0; i < n; ++i) results[0].at(4, i, 0) = 1;
      EXPECT_TRUE(Matches(results[0], Full(b.shape, 1), 4));
    }
  }
}

// The entries are small integers times the scale, so that subnormal ones lose nothing.
TEST_P(Cholesky, SubnormalAndHugeScales) {
  for (const int64_t n : {1, 4, 20, 40}) {
    const Tensor ones = Full({9, n, 1}, 1);
    for (const double scale : ExtremeScales(dtype())) {
      const Tensor l = Tridiagonal(dtype(), {9, n, n}, std::sqrt(scale) / 2, std::sqrt(scale), 0);
      const Tensor a = Multiplied(l, l.After(Transpose::kTranspose));
      EXPECT_TRUE(Matches(Run(OperationNamed("cholesky"), {a})[0], l, 16));
      EXPECT_TRUE(Matches(Run(OperationNamed("positive_solve"), {a, Multiplied(a, ones)})[0], ones, 64));
      EXPECT_TRUE(Matches(Run(OperationNamed("cholesky_solve"), {l, Multiplied(a, ones)})[0], ones, 64));
    }
    for (const double scale : FarScales(dtype())) {
      const Tensor a = Positive({9, n, n}).Scaled(scale);
      Expect(a, Uniform({9, n, 1}).Scaled(scale), Triangle::kUpper);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Cholesky, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
