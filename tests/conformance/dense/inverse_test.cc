// inverse, det and slogdet.
#include <cmath>

#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {
namespace {

// `value` on the other diagonal, so that every row is swapped.
Tensor Reversal(DType dtype, const Dims& shape, double value) {
  return Tensor::Generate(dtype, shape,
                          [&](int64_t, int64_t i, int64_t j) { return i + j == shape.back() - 1 ? value : 0; });
}

class Inverse : public SolverConformance {
 protected:
  void Expect(const Sample& sample) {
    const std::vector<Tensor> results = Run(OperationNamed("inverse"), {sample.a});
    const Verdicts verdicts(sample, {}, results[1]);
    EXPECT_TRUE(
        IsInverse(verdicts.SoundResult(results[0], {sample.a.rows(), sample.a.cols()}), verdicts.Sound(sample.a)));
  }

  void Expect(const std::vector<Shapes>& list) {
    ForEach(list, [&](const Shapes& shapes) { Expect(Uniform(shapes.a)); });
  }

  void ExpectFaults(int64_t n) {
    Use(random().Pick(kStorages));
    Expect(WithFaults([&](const Dims& shape) { return Uniform(shape); }, n, n, EliminationFaults(dtype(), n)));
  }
};

TEST_P(Inverse, EveryKernelBriefly) {
  Expect(BriefShapes());
  ExpectFaults(3);
}

TEST_P(Inverse, LargeOrder) { Expect({Shapes::Of(1, 257, 1)}); }

TEST_P(Inverse, ResidentItemsThatMayBeStoredOnce) {
  UseResidentOperands();
  Use(Storage::kScattered);
  for (const int64_t n : {1, 3, 8, 13, 32, 33, 70}) Expect(Uniform({n, n}).WithBatch({3}));
}
TEST_P(Inverse, IllConditioned) {
  for (const int64_t n : {2, 9, 32, 65}) {
    Expect(WithCondition(random(), dtype(), n, 1 / std::sqrt(Limits::Of(dtype()).epsilon)));
  }
}

TEST_P(Inverse, SingularAndNotFinite) {
  for (const int64_t n : {1, 2, 4, 7, 16, 20, 32, 33, 70}) ExpectFaults(n);
}

TEST_P(Inverse, EqualRowsAreSingular) {
  for (const int64_t n : {2, 7, 16, 32, 40}) {
    Tensor a = Uniform({9, n, n});
    for (int64_t t = 0; t < a.items(); ++t) {
      a.at(t, 0, 0) = 4;  // As the first pivot, it cancels its twin exactly.
      for (int64_t j = 0; j < n; ++j) a.at(t, n - 1, j) = a.at(t, 0, j);
    }
    EXPECT_TRUE(Matches(Run(OperationNamed("inverse"), {a})[1], Tensor::Full(DType::kInt32, {9}, n)));
  }
}

TEST_P(Inverse, SubnormalAndHugeScales) {
  const double subnormal = Limits::Of(dtype()).min_normal / 2;
  for (const int64_t n : {1, 4, 20, 40}) {
    for (const double scale : {subnormal, 1 / subnormal}) {
      EXPECT_TRUE(Matches(Run(OperationNamed("inverse"), {Reversal(dtype(), {9, n, n}, scale)})[0],
                          Reversal(dtype(), {9, n, n}, 1 / scale), 4));
    }
    for (const double scale : FarScales(dtype())) Expect(WellConditioned(random(), dtype(), {9, n, n}).Scaled(scale));
  }
}

INSTANTIATE_TEST_SUITE_P(, Inverse, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

class Determinant : public SolverConformance {
 protected:
  Tensor Matrices(const Dims& shape) { return WellConditioned(random(), dtype(), shape); }

  void ExpectLogarithms(const Sample& sample) {
    const std::vector<Tensor> results = Run(OperationNamed("slogdet"), {sample.a});
    EXPECT_EQ(results[1].dtype, RealDTypeOf(dtype()));
    const Verdicts verdicts(sample, {}, results[2]);
    EXPECT_TRUE(AreLogDeterminants(verdicts.SoundResult(results[0], {}, 0), verdicts.SoundResult(results[1], {}, -kInf),
                                   verdicts.Sound(sample.a)));
  }

  void Expect(const Sample& sample) {
    const std::vector<Tensor> results = Run(OperationNamed("det"), {sample.a});
    const Verdicts verdicts(sample, {}, results[1]);
    EXPECT_TRUE(AreDeterminants(verdicts.SoundResult(results[0], {}, 0), verdicts.Sound(sample.a)));
    ExpectLogarithms(sample);
  }

  void Expect(const std::vector<Shapes>& list) {
    ForEach(list, [&](const Shapes& shapes) { Expect(Matrices(shapes.a)); });
  }

  void ExpectFaults(int64_t n) {
    Use(random().Pick(kStorages));
    std::vector<Fault> faults = EliminationFaults(dtype(), n);
    // The last one overflows, which single precision cannot do when it is factored in double.
    if (n > 1 && RealDTypeOf(dtype()) == DType::kFloat32) faults.pop_back();
    Expect(WithFaults([&](const Dims& shape) { return Matrices(shape); }, n, n, faults));
  }
};

TEST_P(Determinant, EveryKernelBriefly) {
  Expect(BriefShapes());
  ExpectFaults(3);
}

TEST_P(Determinant, EachSwapChangesTheSign) {
  for (const int64_t n : {1, 2, 3, 4, 30, 32, 34, 36, 258}) {
    const Tensor a = Reversal(dtype(), {n, n}, 1);
    const Tensor sign = Full({}, n / 2 % 2 == 0 ? 1 : -1);
    EXPECT_TRUE(Matches(Run(OperationNamed("det"), {a})[0], sign));
    EXPECT_TRUE(Matches(Run(OperationNamed("slogdet"), {a})[0], sign, 2));
  }
}

TEST_P(Determinant, SingularAndNotFinite) {
  for (const int64_t n : {1, 2, 4, 7, 16, 20, 32, 33, 70}) ExpectFaults(n);
}

TEST_P(Determinant, NoPartialProductOverflowsOrUnderflows) {
  const double tiny = Limits::Of(dtype()).min_normal / 2;
  for (const int64_t n : {5, 17, 31, 71}) {
    const Tensor a = Tensor::Generate(dtype(), {2, n, n}, [&](int64_t t, int64_t i, int64_t j) {
      if (i != j) return 0.0;
      if (i == n / 2) return -3.0;
      return (i < n / 2) == (t == 0) ? tiny : 1 / tiny;
    });
    EXPECT_TRUE(Matches(Run(OperationNamed("det"), {a})[0], Full({2}, -3), 4));
    ExpectLogarithms(a);
  }
}

TEST_P(Determinant, OutOfRangeValuesHaveLogarithms) {
  for (const int64_t n : {2, 20, 40}) {
    for (const double scale : ExtremeScales(dtype())) {
      const Tensor a = Tensor::Diagonal(dtype(), {n, n}, scale);
      const std::vector<Tensor> results = Run(OperationNamed("det"), {a});
      EXPECT_EQ(results[0].values[0].real(), scale < 1 ? 0 : kInf);
      EXPECT_EQ(results[1].Integer(0), 0);
      ExpectLogarithms(a);
    }
    for (const double scale : FarScales(dtype())) ExpectLogarithms(Matrices({3, n, n}).Scaled(scale));
  }
}

INSTANTIATE_TEST_SUITE_P(, Determinant, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
