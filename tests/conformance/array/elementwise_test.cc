// dgmm and add.
#include "tests/conformance/harness.h"

namespace linalg::conformance {
namespace {

class Dgmm : public Conformance {
 protected:
  // On both sides. `batch` is that of d.
  void ExpectAccurate(const Tensor& a, const Dims& batch) {
    for (const Side side : {Side::kLeft, Side::kRight}) {
      const bool left = side == Side::kLeft;
      const Tensor d = random().WithRepeats(Uniform(Join(batch, {left ? a.rows() : a.cols()})), batch.size() + 1);
      const DType result = IsHalf(dtype()) && random().OneIn(2) ? DType::kFloat32 : dtype();
      const Tensor c =
          Run(OperationNamed("dgmm"), {a, d}, Attributes().Set("side", side).Set("result_dtype", result))[0];
      EXPECT_EQ(c.dtype, result);
      EXPECT_EQ(c.shape, Join(JointShape(a.batch(), batch), {a.rows(), a.cols()}));
      EXPECT_TRUE(Passes("dgmm", {a, d.Reshaped(Join(d.shape, {1}))}, {c}, {.side = side}));
    }
  }
};

TEST_P(Dgmm, ScalesColumnsByDefault) {
  EXPECT_TRUE(
      Matches(Run(OperationNamed("dgmm"), {Of({2, 2}, {1, 2, 3, 4}), Of({2}, {2, 8})})[0], Of({2, 2}, {2, 16, 6, 32})));
}

TEST_P(Dgmm, Sizes) {
  for (const int64_t n : kSizes) {
    for (const Storage storage : StoragesFor(n)) {
      Use(storage);
      ExpectAccurate(Uniform({2, n, random().Pick(kFewSizes)}), {2});
      ExpectAccurate(Uniform({random().Pick(kFewSizes), n}), {});
    }
  }
  ExpectAccurate(Uniform({600, 520}), {});
}

TEST_P(Dgmm, BroadcastAndScatteredOperands) {
  Use(Storage::kScattered);
  for (int round = 0; round < 80; ++round) {
    const Dims batch = random().Batch();
    const Dims shape = Join(random().Narrowed(batch), {random().Between(1, 20), random().Between(1, 20)});
    ExpectAccurate(random().WithRepeats(Uniform(shape), shape.size()), random().Narrowed(batch));
  }
}

TEST_P(Dgmm, PastTheGridLimit) {
  ExpectAccurate(Uniform({kPastGridLimit, 2, 1}), {kPastGridLimit});
  ExpectAccurate(Uniform({kPastGridLimit, 2}), {});
  ExpectAccurate(Uniform({2, kPastGridLimit}), {});
}

INSTANTIATE_TEST_SUITE_P(, Dgmm, testing::ValuesIn(Targets(kProductDTypes)), testing::PrintToStringParamName());

class Add : public Conformance {
 protected:
  void ExpectAccurate(const Tensor& a, const Tensor& b, const std::optional<Tensor>& alpha = {},
                      const std::optional<Tensor>& beta = {}) {
    const Tensor c = Run(OperationNamed("add"), {a, b, alpha, beta})[0];
    EXPECT_EQ(c.dtype, dtype());
    EXPECT_TRUE(IsSum(c, {a, b, alpha, beta}));
  }
};

TEST_P(Add, Sizes) {
  for (const int64_t n : kSizes) {
    for (const Storage storage : StoragesFor(n)) {
      Use(storage);
      const Dims shape = {2, random().Pick(kFewSizes), n};
      ExpectAccurate(Uniform({n}), Uniform({n}));
      ExpectAccurate(Uniform(shape), Uniform(shape), Uniform({}), Uniform({}));
    }
  }
  ExpectAccurate(Uniform({}), Uniform({}));
  ExpectAccurate(Uniform({600, 520}), Uniform({600, 520}), Uniform({600, 1}), Uniform({520}));
}

TEST_P(Add, CoefficientsDifferByItem) {
  for (const int64_t count : kBatchCounts) {
    ExpectAccurate(Uniform({count, 5, 5}), Uniform({5, 5}), Uniform({count, 1, 1}), Uniform({count, 1, 1}));
  }
}

TEST_P(Add, BroadcastAndScatteredOperands) {
  for (int round = 0; round < 200; ++round) {
    Use(round % 3 == 0 ? Storage::kRowMajor : Storage::kScattered);
    const Dims shape = Join(random().Batch(), {random().Between(1, 9), random().Between(1, 20)});
    Operands operands(4);
    for (size_t i = 0; i < operands.size(); ++i) {
      const Dims narrowed = random().Narrowed(shape);
      if (i < 2 || !random().OneIn(3)) operands[i] = random().WithRepeats(Uniform(narrowed), narrowed.size());
    }
    ExpectAccurate(*operands[0], *operands[1], operands[2], operands[3]);
  }
}

TEST_P(Add, ZeroCoefficientDropsItsTerm) {
  for (const int64_t n : kFewSizes) {
    const Dims shape = {3, n, n};
    const Tensor kept = Uniform(shape);
    for (const double poison : {kNan, kInf}) {
      // One coefficient for all, one for each item, and one for each element.
      for (const Dims& spread : {Dims{}, Dims{3, 1, 1}, shape}) {
        const Tensor coefficient =
            Tensor::Generate(dtype(), spread, [](int64_t t, int64_t i, int64_t j) { return (t + i + j) % 2; });
        Tensor dropped = coefficient.BroadcastTo(shape);
        for (Scalar& value : dropped.values) value = value == 0.0 ? poison : 0;
        EXPECT_TRUE(Matches(Run(OperationNamed("add"), {dropped, kept, coefficient})[0], kept));
        EXPECT_TRUE(Matches(Run(OperationNamed("add"), {kept, dropped, Full({}, 2), coefficient})[0], kept.Scaled(2)));
      }
      const Tensor bad = Full(shape, poison);
      EXPECT_TRUE(Matches(Run(OperationNamed("add"), {bad, bad, Full({}, 0), Full({}, 0)})[0], Full(shape, 0)));
    }
  }
}

// Multiplying by a complex 1 would turn the other part of an infinity into NaN.
TEST_P(Add, CoefficientOfOneAddsItsOperandAsItIs) {
  const Tensor infinite = Full({3, 37}, {kInf, 1});
  const Tensor one = Full({}, 1);
  EXPECT_TRUE(Matches(Run(OperationNamed("add"), {infinite, one})[0], infinite));
  EXPECT_TRUE(Matches(Run(OperationNamed("add"), {one, infinite, one})[0], infinite));
  EXPECT_TRUE(Matches(Run(OperationNamed("add"), {one, infinite, one, one})[0], infinite));
}

TEST_P(Add, LeavesItsOperandsUnchanged) {
  UseResidentOperands();
  for (const Storage storage : kStorages) {
    Use(storage);
    ExpectAccurate(Uniform({3, 9, 33}), Uniform({3, 9, 33}), Uniform({3, 1, 1}), Uniform({33}));
  }
}

TEST_P(Add, PastTheGridLimit) {
  ExpectAccurate(Uniform({kPastGridLimit, 2, 1}), Uniform({1, 2}), Uniform({kPastGridLimit, 1, 1}));
  ExpectAccurate(Uniform({kPastGridLimit, 1}), Uniform({2}));
  ExpectAccurate(Uniform({2, 1}), Uniform({kPastGridLimit}));
}

INSTANTIATE_TEST_SUITE_P(, Add, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
