// The `precision` attribute: what it may change, what it must not, and that a GPU makes use of it.
#include "core/ops/precision.h"

#include <gmock/gmock.h>

#include "core/cuda/tuning.h"
#include "core/tensor/error.h"
#include "tests/conformance/harness.h"

namespace linalg::conformance {
namespace {

Attributes With(Precision precision) { return Attributes().Set("precision", precision); }

class PrecisionTest : public Conformance {
 protected:
  static bool OnGpu() { return GetParam().device == Device::kGpu; }
};

using PrecisionChoice = PrecisionTest;

TEST_P(PrecisionChoice, IsRefusedWhereItMeansNothing) {
  const Tensor a = Tensor::Diagonal(dtype(), {2, 2}, 1);
  const auto refusal = [&](const Operation& operation, Precision precision) {
    const absl::Status status = TryRun(operation, {a, a}, With(precision)).status();
    EXPECT_TRUE(status.ok() || HasReason(status, Reason::kInvalidParameter)) << status;
    return std::string(status.message());
  };
  using testing::HasSubstr;
  const bool single = dtype() == DType::kFloat32 || dtype() == DType::kComplex64;
  EXPECT_EQ(single ? refusal(OperationNamed("gemm"), Precision::kTf32)
                   : refusal(OperationNamed("solve"), Precision::kRefined),
            "");
  EXPECT_THAT(single ? refusal(OperationNamed("solve"), Precision::kRefined)
                     : refusal(OperationNamed("gemm"), Precision::kTf32),
              HasSubstr("operands, but they are " + std::string(NameOf(dtype()))));
  EXPECT_THAT(refusal(OperationNamed("gemm"), Precision::kRefined),
              HasSubstr("gemm: precision refined is only for solve"));
  EXPECT_THAT(refusal(OperationNamed("solve"), Precision::kTf32), HasSubstr("solve: precision tf32 is only for gemm"));
  EXPECT_TRUE(
      HasReason(TryRun(OperationNamed("gemv"), {a, a}, With(Precision::kTf32)).status(), Reason::kUnknownField));
}

INSTANTIATE_TEST_SUITE_P(, PrecisionChoice, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

class Tf32 : public PrecisionTest {
 protected:
  // TF32 has the digits of float16, so it loses nothing of these.
  Tensor Short(const Dims& shape) {
    Tensor tensor = Uniform(shape);
    for (Scalar& value : tensor.values) {
      value = {Round(DType::kFloat16, value.real()).real(), Round(DType::kFloat16, value.imag()).real()};
    }
    return tensor;
  }
};

TEST_P(Tf32, RoundsOnlyTheProductThatPermitsIt) {
  const Dims shape = {512, 512};
  const Tensor a = Full(shape, 1 + 0x1p-12);
  const Operands operands = {a, Tensor::Diagonal(dtype(), shape, 1)};
  EXPECT_TRUE(Matches(Run(OperationNamed("gemm"), operands, With(Precision::kTf32))[0], OnGpu() ? Full(shape, 1) : a));
  for (int repeat = 0; repeat < cuda::tuning::kStreams; ++repeat) {  // Some call gets the same lane.
    EXPECT_TRUE(Matches(Run(OperationNamed("gemm"), operands)[0], a));
  }
  EXPECT_TRUE(Matches(Run(OperationNamed("gemm"), operands, With(Precision::kFull))[0], a));
}

TEST_P(Tf32, KeepsSumsAndScalarsInFloat32) {
  const Scalar alpha = Round(dtype(), {0.7, -0.3});
  const Scalar beta = Round(dtype(), {-1.3, 0.1});
  const Tensor a = Short({2, 96, 132});
  const Tensor b = Short({132, 68});
  const Tensor c = Uniform({2, 96, 68});
  for (const Storage storage : kStorages) {
    Use(storage);
    const Attributes attributes = With(Precision::kTf32).Set("alpha", alpha).Set("beta", beta);
    EXPECT_TRUE(IsProduct(Run(OperationNamed("gemm"), {a, b, c}, attributes)[0], alpha, a, b, beta, c));
  }
}

constexpr std::array kSingleDTypes = {DType::kFloat32, DType::kComplex64};
INSTANTIATE_TEST_SUITE_P(, Tf32, testing::ValuesIn(Targets(kSingleDTypes)), testing::PrintToStringParamName());

// The plain solve repeats bit for bit, and refinement rounds otherwise. So the last bits tell which of them answered.
class Refined : public PrecisionTest {
 protected:
  static int64_t n() { return OnGpu() ? cuda::tuning::kSmallestRefinedSolve + 3 : 67; }

  void ExpectRefined(const Tensor& a, const Tensor& b, Transpose trans = Transpose::kNone) {
    const Operands operands = {a.After(trans), b};
    const std::vector<Tensor> plain = Run(OperationNamed("solve"), operands, Attributes().Set("trans", trans));
    const std::vector<Tensor> refined =
        Run(OperationNamed("solve"), operands, With(Precision::kRefined).Set("trans", trans));
    EXPECT_TRUE(IsSolution(refined[0], a, b));
    EXPECT_TRUE(Matches(refined[1], Tensor::Full(DType::kInt32, plain[1].shape, 0)));
    EXPECT_EQ(refined[0].values != plain[0].values, OnGpu()) << "a GPU should refine, and only when asked";
  }

  void ExpectPlain(const Tensor& a, const Tensor& b, const std::vector<Scalar>& info = {0}) {
    const std::vector<Tensor> plain = Run(OperationNamed("solve"), {a, b});
    const std::vector<Tensor> refined = Run(OperationNamed("solve"), {a, b}, With(Precision::kRefined));
    EXPECT_TRUE(Matches(refined[0], plain[0]));
    EXPECT_EQ(refined[1].values, info);
    EXPECT_EQ(plain[1].values, info);
  }
};

TEST_P(Refined, ReachesFullAccuracyInEveryLayout) {
  const Tensor a = Uniform({n(), n()});
  UseResidentOperands();
  const Tensor b = Uniform({n(), 2});
  for (const Storage storage : {Storage::kRowMajor, Storage::kColumnMajor}) {
    Use(storage);
    for (const Transpose trans : {Transpose::kNone, Transpose::kConjugateTranspose}) ExpectRefined(a, b, trans);
  }
  Use(Storage::kScattered);  // Anew for each call, so bits cannot be compared.
  EXPECT_TRUE(IsSolution(Run(OperationNamed("solve"), {a, b}, With(Precision::kRefined))[0], a, b));
}

TEST_P(Refined, TakesBatchesAndBroadcasts) {
  Tensor a = Uniform({2, n(), n()});
  a.SetItem(1, a.Item(1).Scaled(1e9));
  ExpectRefined(a, Uniform({2, n(), 1}));
  ExpectRefined(a, Uniform({n(), 1}));
  ExpectRefined(a.Item(0), Uniform({3, n(), 2}));
}

TEST_P(Refined, TakesADominantDiagonalAndPositiveElements) {
  Tensor a = Uniform({n(), n()});
  for (Scalar& value : a.values) value += 1;
  for (int64_t i = 0; i < n(); ++i) a.at(0, i, i) += n();
  ExpectRefined(a, Uniform({n()}));
}

TEST_P(Refined, TakesColumnsOfAnySize) {
  constexpr std::array kScales = {1e-200, 0.0, 1.0, 1e200};
  Tensor b = Uniform({n(), kScales.size()});
  for (size_t i = 0; i < b.values.size(); ++i) b.values[i] *= kScales.at(i % kScales.size());
  ExpectRefined(Uniform({n(), n()}), b);
}

TEST_P(Refined, FallsBackIfSinglePrecisionCannotTellTwoRowsApart) {
  Tensor a = Uniform({n(), n()});
  for (int64_t j = 0; j < n(); ++j) a.at(0, 1, j) = a.at(0, 0, j) + 1e-11 * a.at(0, 1, j);
  ExpectPlain(a, Uniform({n()}));
}

TEST_P(Refined, FallsBackOutsideTheRangeOfSinglePrecision) {
  const Tensor a = Uniform({n(), n()});
  for (const double scale : {1e-60, 1e60}) ExpectPlain(a.Scaled(scale), Uniform({n()}));
}

// Rounding to single precision makes this matrix regular, and b has a solution, so b alone would converge.
TEST_P(Refined, ReportsAZeroPivotThatSinglePrecisionMisses) {
  const double p = 1 + 0x1p-24 + 0x1p-30;  // It rounds up, and 0.75 p rounds otherwise.
  Tensor a = Tensor::Diagonal(dtype(), {n(), n()}, 1);
  a.at(0, 0, 1) = p;
  a.at(0, 1, 0) = 0.75;
  a.at(0, 1, 1) = 0.75 * p;
  Tensor b = Uniform({n()});
  b.values[0] = b.values[1] = 0;
  ExpectPlain(a, b, {2});
}

TEST_P(Refined, ReportsFailedItemsAsThePlainSolveDoes) {
  const Tensor sound = Uniform({2, n(), n()});
  Tensor b = Uniform({n()});
  for (const double spoiler : {kNan, kInf}) {
    Tensor a = sound;
    a.at(1, n() - 1, 5) = spoiler;
    ExpectPlain(a, b, {0, -1});
  }
  Tensor singular = sound;
  for (int64_t i = 0; i < n(); ++i) singular.at(0, i, 40) = 0;
  ExpectPlain(singular, b, {41, 0});
  b.values[3] = kNan;
  ExpectPlain(sound.Item(0), b);
}

TEST_P(Refined, LeavesSmallEmptyAndWideSystemsAlone) {
  for (const int64_t order : {0, 3, 40}) ExpectPlain(Uniform({order, order}), Uniform({order, 2}));
  const Tensor a = Uniform({n(), n()});
  for (const int64_t columns : {int64_t{0}, n() / 2}) ExpectPlain(a, Uniform({n(), columns}));
}

constexpr std::array kDoubleDTypes = {DType::kFloat64, DType::kComplex128};
INSTANTIATE_TEST_SUITE_P(, Refined, testing::ValuesIn(Targets(kDoubleDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
