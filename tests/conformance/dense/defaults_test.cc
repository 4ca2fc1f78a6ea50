// Arguments that are left out where their default would give a wrong answer.
#include <gmock/gmock.h>

#include <cmath>

#include "core/tensor/error.h"
#include "tests/conformance/solver_harness.h"
#include "tests/conformance/sparse/harness.h"

namespace linalg::conformance {
namespace {

void ExpectRefusal(const absl::Status& status, const std::string& text) {
  EXPECT_TRUE(HasReason(status, Reason::kInvalidParameter)) << status;
  EXPECT_THAT(std::string(status.message()), testing::HasSubstr(text));
}

class Defaults : public SolverConformance {
 protected:
  static std::vector<const Operation*> OfHermitian() {
    return {&OperationNamed("cholesky"), &OperationNamed("positive_solve"),
            &OperationNamed("positive_solve_with_report")};
  }

  absl::StatusOr<std::vector<Tensor>> Try(const Operation* operation, const Tensor& a,
                                          const Attributes& attributes = {}) {
    Use(random().Pick(kStorages));
    if (operation == &OperationNamed("cholesky")) return TryRun(*operation, {a}, attributes);
    return TryRun(*operation, {a, Uniform({a.rows()})}, attributes);
  }

  Tensor Positive(int64_t n) { return PositiveDefinite(random(), dtype(), {n <= 33 ? 70 : 3, n, n}); }
};

TEST_P(Defaults, EveryKernelBriefly) {
  for (const int64_t n : {3, 40}) {
    Tensor a = Positive(n);
    EXPECT_TRUE(Try(&OperationNamed("positive_solve"), a).ok());
    a.at(1, 0, n - 1) = 7;
    ExpectRefusal(Try(&OperationNamed("positive_solve"), a).status(), "name the triangle");
  }
}

TEST_P(Defaults, AnEmptyTriangleMustBeNamed) {
  std::vector<const Operation*> operations = OfHermitian();
  operations.insert(operations.end(), {&OperationNamed("triangular_solve"), &OperationNamed("cholesky_solve")});
  for (const int64_t n : {2, 3, 8, 33, 70}) {
    Tensor a = TriangleOf(Positive(n), Triangle::kLower, 0);
    for (const Operation* operation : operations) EXPECT_TRUE(Try(operation, a).ok());
    Tensor upper = Tensor::Diagonal(dtype(), {n, n}, 2);
    a.SetItem(0, upper);
    for (const Operation* operation : operations) EXPECT_TRUE(Try(operation, a).ok());
    upper.at(0, 0, n - 1) = 0.5;
    a.SetItem(a.items() - 1, upper);
    for (const Operation* operation : operations) {
      ExpectRefusal(Try(operation, a).status(), "is upper triangular; name the triangle");
      EXPECT_TRUE(Try(operation, a, Attributes().Set("triangle", Triangle::kLower)).ok());
    }
  }
}

TEST_P(Defaults, TheTriangleIsOfTheMatrixAsStored) {
  for (const Transpose trans : kTransposes) {
    const Tensor lower = TriangleOf(Positive(5), Triangle::kLower, 0);
    const Tensor upper = lower.After(Transpose::kTranspose);
    Attributes attributes = Attributes().Set("trans", trans);
    EXPECT_TRUE(Try(&OperationNamed("triangular_solve"), lower, attributes).ok());
    ExpectRefusal(Try(&OperationNamed("triangular_solve"), upper, attributes).status(), "the lower triangle is read");
    attributes.Set("triangle", Triangle::kUpper).Set("check_triangle", true);
    EXPECT_TRUE(Try(&OperationNamed("triangular_solve"), upper, attributes).ok());
    ExpectRefusal(Try(&OperationNamed("triangular_solve"), lower, attributes).status(), "the upper triangle is read");
  }
}

TEST_P(Defaults, EveryPairOfAHermitianMatrixIsCompared) {
  for (const int64_t n : {2, 5, 6, 35, 70}) {
    const Tensor sound = Positive(n);
    for (int trial = 0; trial < 30; ++trial) {
      Tensor a = sound;
      const int64_t i = random().Between(1, n - 1);
      const int64_t j = random().Between(0, i - 1);
      const int64_t item = random().Between(0, a.items() - 1);
      Scalar& entry = random().OneIn(2) ? a.at(item, i, j) : a.at(item, j, i);
      entry = Round(dtype(), entry + 0.01 * a.at(item, i, i));
      const Operation* operation = random().Pick(OfHermitian());
      ExpectRefusal(Try(operation, a).status(), IsComplex(dtype()) ? "must be Hermitian" : "must be symmetric");
      EXPECT_TRUE(Try(operation, a, Attributes().Set("triangle", Triangle::kLower)).ok());
    }
  }
}

TEST_P(Defaults, RoundingAndUnitsDoNotMakeAMatrixUnsymmetric) {
  for (const int64_t n : {4, 40}) {
    const Tensor sound = Positive(n);
    const double noise = 100 * Limits::Of(dtype()).epsilon;
    const Tensor a = Tensor::Generate(dtype(), sound.shape, [&](int64_t t, int64_t i, int64_t j) {
      const Scalar entry = (i + j == 3 ? 0 : sound.at(t, i, j)) + (j > i ? noise : 0);
      return entry * std::exp2(20 * (i % 3 + j % 3 - 2));
    });
    for (const Operation* operation : OfHermitian()) EXPECT_TRUE(Try(operation, a).ok());
  }
}

TEST_P(Defaults, NanFailsOnlyTheItemThatIsRead) {
  for (const int64_t n : {4, 40}) {
    Tensor a = Positive(n);
    a.SetItem(0, TriangleOf(a.Item(0), Triangle::kLower, kNan));
    a.at(1, n - 1, 0) = kNan;
    Tensor expected = Sample(a).infos;
    expected.values[1] = kInfoNotFinite;
    for (const Operation* operation : OfHermitian()) EXPECT_TRUE(Matches(ValueOrThrow(Try(operation, a))[1], expected));
  }
}

TEST_P(Defaults, AComplexDiagonalIsNotHermitian) {
  if (!IsComplex(dtype())) GTEST_SKIP() << "the type is real";
  for (const int64_t n : {1, 40}) {
    Tensor a = Positive(n);
    a.at(2, n - 1, n - 1) += Scalar(0, 1);
    for (const Operation* operation : OfHermitian()) ExpectRefusal(Try(operation, a).status(), "must be Hermitian");
  }
}

TEST_P(Defaults, AnAddendNeedsBeta) {
  const Tensor a = Uniform({2, 2});
  const Tensor x = Uniform({2});
  ExpectRefusal(TryRun(OperationNamed("gemm"), {a, a, a}).status(), "beta is required when c is given");
  ExpectRefusal(TryRun(OperationNamed("gemv"), {a, x, x}).status(), "beta is required when y is given");
  EXPECT_TRUE(Matches(Run(OperationNamed("gemm"), {a, a, a}, Attributes().Set("beta", 0.0))[0],
                      Run(OperationNamed("gemm"), {a, a})[0]));
}

class SparseDefaults : public SparseConformance {};

TEST_P(SparseDefaults, AnAddendNeedsBeta) {
  const SparseBatch a = Written(2, {1, 2, 3, 4});
  ExpectRefusal(TryRun(OperationNamed("sparse_gemm"), a, {Uniform({2, 2}), Uniform({2, 2})}).status(),
                "beta is required");
  ExpectRefusal(TryRun(OperationNamed("sparse_gemv"), a, {Uniform({2}), Uniform({2})}).status(), "beta is required");
}

TEST_P(SparseDefaults, AnEmptyTriangleMustBeNamed) {
  const SparseBatch a = Written(2, {4, 1, kNan, 4});
  const Tensor b = Of({2}, {4, 8});
  ExpectRefusal(TryRun(OperationNamed("sparse_triangular_solve"), a, {b}).status(), "name the triangle");
  ExpectRefusal(TryRun(OperationNamed("ic0"), a).status(), "upper triangular");
  const auto lower = Attributes().Set("triangle", Triangle::kLower);
  EXPECT_TRUE(Matches(Run(OperationNamed("sparse_triangular_solve"), a, {b}, lower)[0], Of({2}, {1, 2})));
}

// The small rows hardly count in the norm of the residual.
TEST_P(SparseDefaults, AnIterationSolvesRowsOfEverySize) {
  constexpr int64_t kOrder = 12;
  const double small = std::sqrt(Limits::Of(dtype()).epsilon) / 16;
  const Tensor dense = Tensor::Generate(dtype(), {kOrder, kOrder}, [&](int64_t, int64_t i, int64_t j) {
    return (i == j ? 4.0 : std::abs(i - j) == 1 ? -1.0 : 0.0) * std::exp2(i < kOrder / 2 ? 0 : std::ilogb(small));
  });
  std::vector<Scalar> elements = dense.values;
  std::replace(elements.begin(), elements.end(), Scalar(0), Scalar(kNan));
  const Tensor b = Multiplied(dense, Full({kOrder, 1}, 1));
  for (const Preconditioner preconditioner : {Preconditioner::kJacobi, Preconditioner::kIlu0}) {
    const std::vector<Tensor> results = Run(OperationNamed("iterative_solve"), Written(kOrder, elements), {b},
                                            Attributes().Set("preconditioner", preconditioner));
    EXPECT_EQ(results[1].Integer(0), 0);
    for (const Scalar x : results[0].values) EXPECT_LT(std::abs(x - 1.0), 100 * Limits::Of(dtype()).epsilon);
  }
}

// Exact factors of this matrix give a huge x, whose residual can vanish in rounding.
TEST_P(SparseDefaults, AnIterationDoesNotSolveASingularSystem) {
  for (const Preconditioner preconditioner : {Preconditioner::kNone, Preconditioner::kJacobi, Preconditioner::kIlu0}) {
    const std::vector<Tensor> results = Run(OperationNamed("iterative_solve"), Written(3, {3, 1, 4, 5, 9, 14, 2, 6, 8}),
                                            {Of({3}, {1, 0, 0})}, Attributes().Set("preconditioner", preconditioner));
    EXPECT_NE(results[1].Integer(0), 0);
  }
}

TEST_P(SparseDefaults, AnIterationAcceptsAnExactSolutionWithHugeTerms) {
  const std::vector<Tensor> results = Run(OperationNamed("iterative_solve"), Written(2, {0x1p50, -0x1p50, 0, 1}),
                                          {Of({2}, {0, 1})}, Attributes().Set("preconditioner", Preconditioner::kIlu0));
  EXPECT_EQ(results[1].Integer(0), 0);
  EXPECT_TRUE(Matches(results[0], Of({2}, {1, 1})));
}

// Far from the load, x is too small for any iteration to get its digits right.
TEST_P(SparseDefaults, AnIterationSolvesForAPointLoad) {
  const SparseBatch a = Hermitian(Structure::Grid(60), {});
  Tensor b = Full({3600, 1}, 0);
  b.values[70] = 1;
  for (const IterativeMethod method : {IterativeMethod::kCg, IterativeMethod::kBicgstab}) {
    ExpectConvergence(a, b, method, Preconditioner::kNone);
  }
}

INSTANTIATE_TEST_SUITE_P(, Defaults, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, SparseDefaults, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
