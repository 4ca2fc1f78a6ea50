// The checks themselves: each accepts a right answer that no back end made, and rejects it once slightly spoiled.
#include "tests/conformance/checks.h"

#include <cmath>

#include "tests/conformance/lapack.h"
#include "tests/conformance/matrices.h"

namespace linalg::conformance {
namespace {

constexpr int64_t kSize = 6;

// `right` with its last element wrong in each way that a check must notice.
std::vector<Tensor> Spoiled(const Tensor& right) {
  // Half types are allowed a single rounding.
  const double error = (IsHalf(right.dtype) ? 2 : 4096) * Limits::Of(right.dtype).epsilon;
  std::vector<Scalar> values = {right.values.back() * (1 + error), kNan, kInf};
  if (IsComplex(right.dtype)) values.push_back(right.values.back() * Scalar(1, error));
  std::vector<Tensor> spoiled = {right.Reshaped(Join({1}, right.shape))};
  for (const Scalar value : values) spoiled.emplace_back(right).values.back() = Round(right.dtype, value);
  return spoiled;
}

// With a last element large enough for a relative error in it to count.
Tensor Sample(Random& random, DType dtype, const Dims& shape) {
  Tensor tensor = random.Uniform(dtype, shape);
  tensor.values.back() = 4;
  return tensor;
}

TEST(Checks, RejectSpoiledProductsAndSums) {
  Random random;
  for (const DType dtype : kProductDTypes) {
    SCOPED_TRACE(NameOf(dtype));
    const Tensor a = Sample(random, dtype, {2, kSize, kSize});
    const Tensor b = Sample(random, dtype, {2, kSize, kSize});
    const Tensor product = Multiplied(a, b);
    EXPECT_TRUE(IsProduct(product, 1, a, b, 0, {}));
    for (const Tensor& wrong : Spoiled(product)) EXPECT_FALSE(IsProduct(wrong, 1, a, b, 0, {}));
    EXPECT_FALSE(IsProduct(product, 1, a, b, 1, a));

    const Operands terms = {a, a, Tensor::Full(dtype, {}, 2)};
    EXPECT_TRUE(IsSum(a.Scaled(3), terms));
    for (const Tensor& wrong : Spoiled(a.Scaled(3))) EXPECT_FALSE(IsSum(wrong, terms));

    EXPECT_TRUE(Matches(a, a));
    for (const Tensor& wrong : Spoiled(a)) EXPECT_FALSE(Matches(wrong, a, 1));
  }
}

TEST(Checks, RejectSpoiledFactors) {
  Random random;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    SCOPED_TRACE(NameOf(dtype));
    const Tensor a = Sample(random, dtype, {kSize, kSize});
    const LapackFactors lapack = LapackGetrf(a);
    const Tensor pivots = Tensor::Of(DType::kInt32, {kSize}, {lapack.pivots.begin(), lapack.pivots.end()});
    EXPECT_TRUE(IsFactorization(lapack.lu, pivots, a));
    EXPECT_TRUE(ArePivotsOfLapack(pivots, a));
    for (const Tensor& wrong : Spoiled(lapack.lu)) EXPECT_FALSE(IsFactorization(wrong, pivots, a));

    for (const int64_t first : {int64_t{0}, pivots.Integer(0) % kSize + 1, kSize + 1}) {
      Tensor wrong = pivots;
      wrong.values[0] = first;
      EXPECT_FALSE(IsFactorization(lapack.lu, wrong, a));
      EXPECT_FALSE(ArePivotsOfLapack(wrong, a));
    }
  }
}

TEST(Checks, RejectExactFactorsThatDidNotPivot) {
  const auto matrix = [](const std::vector<Scalar>& values) { return Tensor::Of(DType::kFloat64, {2, 2}, values); };
  EXPECT_FALSE(IsFactorization(matrix({1, 1, 2, 1}), Tensor::Of(DType::kInt32, {2}, {1, 2}), matrix({1, 1, 2, 3})));
}

TEST(Checks, RejectSpoiledCholeskyFactorsInversesAndFits) {
  Random random;
  for (const DType dtype : kFullPrecisionDTypes) {
    SCOPED_TRACE(NameOf(dtype));
    const Tensor l = TriangleOf(PositiveDefinite(random, dtype, {2, kSize, kSize}), Triangle::kLower, 0);
    const Tensor a = Multiplied(l, l.After(Transpose::kConjugateTranspose));
    EXPECT_TRUE(IsCholeskyFactor(l, a));
    for (const Tensor& wrong : Spoiled(l)) EXPECT_FALSE(IsCholeskyFactor(wrong, a));
    EXPECT_FALSE(IsCholeskyFactor(l.Scaled(-1), a));
    EXPECT_FALSE(IsCholeskyFactor(TriangleOf(l, Triangle::kLower, 1), a));

    const Tensor matrix = Tensor::Of(dtype, {1, 2, 2}, {2, 1, 5, 3});
    const Tensor inverse = Tensor::Of(dtype, {1, 2, 2}, {3, -1, -5, 2});
    EXPECT_TRUE(IsInverse(inverse, matrix));
    for (const Tensor& wrong : Spoiled(inverse)) EXPECT_FALSE(IsInverse(wrong, matrix));

    const Tensor design = Tensor::Of(dtype, {1, 3, 2}, {1, 0, 1, 1, 1, 2});
    const Tensor data = Tensor::Of(dtype, {1, 3, 1}, {6, 0, 0});
    const Tensor line = Tensor::Of(dtype, {1, 2, 1}, {5, -3});
    EXPECT_TRUE(IsLeastSquaresSolution(line, design, data));
    for (const Tensor& wrong : Spoiled(line)) EXPECT_FALSE(IsLeastSquaresSolution(wrong, design, data));
    EXPECT_TRUE(IsConsistentSolution(line, design, Multiplied(design, line)));
    EXPECT_FALSE(IsConsistentSolution(line, design, data));
  }
}

TEST(Checks, AllowADeterminantThirtyRoundoffsForEachRow) {
  constexpr int64_t kOrder = 130;
  Random random;
  const Tensor a = WellConditioned(random, DType::kFloat64, {1, kOrder, kOrder});
  const LapackFactors lapack = LapackGetrf(a.Item(0));
  Scalar det = 1;
  for (int64_t k = 0; k < kOrder; ++k) det *= lapack.lu.at(0, k, k) * (lapack.pivots[k] == k + 1 ? 1.0 : -1.0);
  for (const int roundoffs : {28, 32}) {
    const Tensor off = Tensor::Of(a.dtype, {1}, {det * (1 + roundoffs * kOrder * verify::UnitRoundoff(a.dtype))});
    EXPECT_EQ(static_cast<bool>(AreDeterminants(off, a)), roundoffs < 30) << roundoffs;
  }
}

TEST(Checks, RejectSpoiledDeterminantsAndReports) {
  const auto one = [](double value) { return Tensor::Of(DType::kFloat64, {1}, {value}); };
  const Tensor a = Tensor::Of(DType::kFloat64, {1, 2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(AreDeterminants(one(-2), a));
  for (const double wrong : {2.0, -2 - 1e-12, kNan}) EXPECT_FALSE(AreDeterminants(one(wrong), a));
  EXPECT_TRUE(AreLogDeterminants(one(-1), one(std::log(2)), a));
  EXPECT_FALSE(AreLogDeterminants(one(1), one(std::log(2)), a));
  EXPECT_FALSE(AreLogDeterminants(one(-1), one(std::log(2) + 1e-12), a));

  for (const double near : {9.9, 1 / 9.9}) EXPECT_TRUE(AreReciprocalConditions(one(near / 21), a));
  for (const double far : {10.1, 1 / 10.1, 0.0, kNan}) EXPECT_FALSE(AreReciprocalConditions(one(far / 21), a));

  const Tensor x = Tensor::Of(DType::kFloat64, {1, 2, 1}, {1, 1});
  const Tensor b = Tensor::Of(DType::kFloat64, {1, 2, 1}, {3, 8});
  EXPECT_TRUE(AreBackwardErrors(one(1.0 / 23), x, a, b));
  for (const double wrong : {0.0, 1.0 / 22, kNan}) EXPECT_FALSE(AreBackwardErrors(one(wrong), x, a, b));
}

}  // namespace
}  // namespace linalg::conformance
