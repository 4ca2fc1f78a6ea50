// solve_with_report and positive_solve_with_report.
#include <cmath>

#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {
namespace {

class Report : public SolverConformance {
 protected:
  Tensor General(const Dims& shape) { return WellConditioned(random(), dtype(), shape); }
  Tensor Positive(const Dims& shape) { return PositiveDefinite(random(), dtype(), shape); }

  // Both solve a x = b, with `a` stored in a way that is drawn by chance.
  std::vector<Tensor> SolveGeneral(const Tensor& a, const Tensor& b) {
    const Transpose trans = random().Pick(kTransposes);
    return Run(OperationNamed("solve_with_report"), {a.After(trans), b}, Attributes().Set("trans", trans));
  }

  std::vector<Tensor> SolvePositive(const Tensor& a, const Tensor& b) {
    const Triangle triangle = random().Pick(kTriangles);
    const Tensor stored = a.After(triangle == Triangle::kLower ? Transpose::kNone : Transpose::kConjugateTranspose);
    return Run(OperationNamed("positive_solve_with_report"), {StoredHermitian(stored, triangle), b},
               Attributes().Set("triangle", triangle));
  }

  static void ExpectReport(const std::vector<Tensor>& results, const Sample& sample, const Tensor& b) {
    const Verdicts verdicts(sample, b.batch(), results[1]);
    const Tensor a = verdicts.Sound(sample.a);
    const Tensor sides = verdicts.Sound(b);
    const Tensor x = verdicts.SoundSolutions(results[0], a.cols(), b);
    EXPECT_TRUE(IsSolution(x, a, sides));
    EXPECT_TRUE(AreBackwardErrors(verdicts.SoundResult(results[2], {}), x, a, sides));
    EXPECT_TRUE(AreReciprocalConditions(verdicts.SoundResult(results[3], {}, 0), a));
    EXPECT_TRUE(AreErrorBounds(verdicts.SoundResult(results[4], {}, kInf), x, a, sides));
  }

  void ExpectGeneral(const Sample& sample, const Tensor& b) { ExpectReport(SolveGeneral(sample.a, b), sample, b); }
  void ExpectPositive(const Sample& sample, const Tensor& b) { ExpectReport(SolvePositive(sample.a, b), sample, b); }

  void Expect(const std::vector<Shapes>& list) {
    ForEach(list, [&](const Shapes& shapes) {
      const Tensor b = Uniform(shapes.b);
      ExpectGeneral(Uniform(shapes.a), b);
      ExpectPositive(Positive(shapes.a), b);
    });
  }

  void ExpectFaults(int64_t n, int64_t columns) {
    Use(random().Pick(kStorages));
    const Tensor b = Uniform({n, columns});
    ExpectGeneral(WithFaults([&](const Dims& shape) { return General(shape); }, n, n, EliminationFaults(dtype(), n)),
                  b);
    std::vector<Fault> faults = NotFiniteFaults(dtype(), n, n, /*anywhere=*/false);
    for (Fault& fault : ZeroColumnFaults(n)) faults.push_back(std::move(fault));
    ExpectPositive(WithFaults([&](const Dims& shape) { return Positive(shape); }, n, n, faults), b);
  }
};

TEST_P(Report, EveryKernelBriefly) {
  Expect(BriefShapes());
  ExpectFaults(3, 1);
}

TEST_P(Report, GradedMatrices) {
  for (const int64_t n : {2, 5, 16, 32, 50}) {
    for (const double power : {0.3, 0.6, 0.85}) {
      const double condition = std::pow(Limits::Of(dtype()).epsilon, -power);
      const Tensor b = Uniform({n, 1});
      ExpectGeneral(WithCondition(random(), dtype(), n, condition), b);
      ExpectPositive(PositiveWithCondition(random(), dtype(), n, condition), b);
    }
  }
}

// From some order on they are singular to working precision, and may fail.
TEST_P(Report, HilbertMatrices) {
  for (const int64_t n : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 32, 40}) {
    Tensor pair = Hilbert(dtype(), n).WithBatch({2});
    pair.SetItem(1, pair.Item(0).Scaled(0x1p-12));
    for (const Tensor& a : {pair.Item(0), pair}) {
      EXPECT_TRUE(AreReciprocalConditions(SolveGeneral(a, Full({n}, 1))[3], a));
      EXPECT_TRUE(AreReciprocalConditions(SolvePositive(a, Full({n}, 1))[3], a));
    }
  }
}

// The identity with a heavy last row or column. Those two differ in rcond by far more than an estimate may.
TEST_P(Report, ConditionIsOfTheSystemThatIsSolved) {
  for (const int64_t n : {20, 601}) {
    Tensor heavy_row = Tensor::Diagonal(dtype(), {n, n}, 1);
    for (int64_t j = 0; j + 1 < n; ++j) heavy_row.at(0, n - 1, j) = 1;
    for (const Transpose trans : kTransposes) {
      const double exact = trans == Transpose::kNone ? 0.25 : 1.0 / (n * n);
      const Tensor rcond =
          Run(OperationNamed("solve_with_report"), {heavy_row, Full({n}, 1)}, Attributes().Set("trans", trans))[3];
      EXPECT_LT(std::abs(std::log10(rcond.values[0].real() / exact)), 1);
    }
  }
}

// Wilkinson's matrix is well conditioned, but its last column nearly doubles at each step of elimination.
TEST_P(Report, PivotGrowthShowsInTheBackwardError) {
  for (const int64_t n : {26, 32, 45}) {
    const Tensor a = Tensor::Generate(dtype(), {1, n, n}, [n](int64_t, int64_t i, int64_t j) {
      if (i == j || j == n - 1) return 1.0;
      return i > j ? -0.99 : 0;
    });
    for (const int64_t columns : {1, 3, 9}) {
      Tensor b = Full({3, n, columns}, 0);
      for (int64_t t = 0; t < b.items(); ++t) {
        for (int64_t i = 0; i < n; ++i) b.at(t, i, t * (columns - 1) / 2) = Uniform({}).values[0];
      }
      const std::vector<Tensor> results = SolveGeneral(a.WithBatch({3}), b);
      EXPECT_TRUE(AreBackwardErrors(results[2], results[0], a.WithBatch({3}), b));
      EXPECT_TRUE(AreErrorBounds(results[4], results[0], a.WithBatch({3}), b));
      for (const Scalar error : results[2].values) EXPECT_GT(error.real(), 100 * Limits::Of(dtype()).epsilon);
    }
  }
}

TEST_P(Report, FailedItems) {
  for (const int64_t n : {1, 2, 7, 16, 32, 40}) ExpectFaults(n, 1);
  for (const int64_t columns : {0, 9}) ExpectFaults(5, columns);
  ExpectFaults(34, 129);
}

TEST_P(Report, ZeroAndNanInB) {
  for (const int64_t n : {4, 40}) {
    const Tensor a = Positive({3, n, n});
    Tensor b = Full({3, n, 2}, 0);
    b.at(1, 0, 0) = kNan;
    for (const std::vector<Tensor>& results : {SolveGeneral(a, b), SolvePositive(a, b)}) {
      EXPECT_TRUE(Matches(results[1], Sample(a).infos));
      EXPECT_TRUE(Matches(results[2], Tensor::Of(DType::kFloat64, {3}, {0, kNan, 0})));
      EXPECT_TRUE(AreReciprocalConditions(results[3], a));
      EXPECT_TRUE(Matches(results[4], Tensor::Of(DType::kFloat64, {3}, {0, kNan, 0})));
    }
  }
}

TEST_P(Report, TinyAndHugeScales) {
  for (const int64_t n : {2, 20, 40}) {
    for (const double scale : FarScales(dtype())) {
      const Tensor b = Uniform({3, n, 1}).Scaled(scale);
      ExpectGeneral(General({3, n, n}), b);
      ExpectGeneral(General({3, n, n}).Scaled(scale), b);
      ExpectPositive(Positive({3, n, n}).Scaled(scale), b);
    }
    // Its inverse overflows, though its condition is mild.
    Tensor a = Tensor::Diagonal(dtype(), {n, n}, Limits::Of(dtype()).min_normal * 0x1p10);
    a.values.back() *= 0x1p-14;
    const Tensor b = Multiplied(a, Full({n, 1}, 1));
    ExpectGeneral(a, b);
    ExpectPositive(a, b);
  }
}

// Subnormal numbers have few digits, and the residual is only a few of the smallest.
TEST_P(Report, UnderflowShowsInTheBackwardError) {
  const double scale = ExtremeScales(dtype())[0];
  for (const int64_t n : {20, 40}) {
    const Tensor errors = SolveGeneral(General({3, n, n}).Scaled(scale), Uniform({3, n, 1}).Scaled(scale))[2];
    for (const Scalar error : errors.values) EXPECT_GT(error.real(), Limits::Of(dtype()).epsilon);
  }
}

INSTANTIATE_TEST_SUITE_P(, Report, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
