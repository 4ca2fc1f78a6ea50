// iterative_solve.
#include <cmath>

#include "tests/conformance/sparse/harness.h"

namespace linalg::conformance {
namespace {

using enum IterativeMethod;
using enum Preconditioner;

constexpr std::array kMethods = {kCg, kBicgstab};
constexpr std::array kPreconditioners = {kNone, kJacobi, kIlu0, kIc0};

class SparseIterative : public SparseConformance {
 protected:
  // Hermitian only if it must be.
  void ExpectSolves(const Structure& structure, const Dims& batch, int64_t columns, IterativeMethod method,
                    Preconditioner preconditioner, const Encoding& encoding = {}) {
    const bool hermitian = method == kCg || preconditioner == kIc0;
    const SparseBatch a = hermitian ? Hermitian(structure, batch, encoding) : Dominant(structure, batch, encoding);
    ExpectConvergence(a, Uniform(Join(batch, {structure.rows, columns})), method, preconditioner);
  }

  static void ForEachSolver(const std::function<void(IterativeMethod, Preconditioner)>& test) {
    for (const IterativeMethod method : kMethods) {
      for (const Preconditioner preconditioner : kPreconditioners) test(method, preconditioner);
    }
  }
};

TEST_P(SparseIterative, EveryEncoding) {
  ForEach(AllEncodings(), [&](const Encoding& encoding) {
    ExpectSolves(Structure::Regular(13, 2, random()), {2}, 1, random().Pick(kMethods), random().Pick(kPreconditioners),
                 encoding);
  });
}

TEST_P(SparseIterative, EverySolverAtEverySize) {
  ForEachSolver([&](IterativeMethod method, Preconditioner preconditioner) {
    for (const int64_t order : {0, 1, 2, 31, 33, 144, 600}) {
      Use(random().Pick(kStorages));
      ExpectSolves(Structure::Regular(order, order == 144 ? 25 : 3, random()), {3}, random().Between(1, 2), method,
                   preconditioner);
    }
  });
}

TEST_P(SparseIterative, OneLargeSystemAndManySmall) {
  const Structure grid = Structure::Grid(100);
  ExpectSolves(grid, {}, 1, kCg, kIc0);
  ExpectSolves(grid, {2}, 1, kBicgstab, kJacobi);
  ExpectSolves(grid, {}, 2, kBicgstab, kIlu0);
  ExpectSolves(Structure::Arrow(3000, 5), {}, 1, kCg, kJacobi);
  ExpectSolves(Structure::Banded(2, 1), {kPastGridLimit}, 1, kBicgstab, kJacobi);
}

TEST_P(SparseIterative, BroadcastsAndLeavesItsOperands) {
  UseResidentOperands();
  ForEach(FewEncodings(), [&](const Encoding& encoding) {
    const Dims batch = random().Batch();
    ExpectConvergence(Dominant(Structure::Regular(20, 3, random()), random().Narrowed(batch), encoding),
                      Uniform(Join(random().Narrowed(batch), {20, 2})), kBicgstab, kJacobi,
                      Uniform(Join(random().Narrowed(batch), {20, 2})));
  });
}

TEST_P(SparseIterative, ScaleDoesNotMatter) {
  const SparseBatch a = Hermitian(Structure::Grid(5), {});
  const Tensor b = Uniform({25, 1});
  const double huge = std::ldexp(1.0, std::ilogb(Limits::Of(dtype()).max) * 25 / 32);
  ForEachSolver([&](IterativeMethod method, Preconditioner preconditioner) {
    const int64_t iterations = ExpectConvergence(a, b, method, preconditioner).Integer(0);
    for (const double scale : {huge, 1 / huge}) {
      EXPECT_EQ(ExpectConvergence(a, b.Scaled(scale), method, preconditioner).Integer(0), iterations);
      ExpectConvergence(a.With(a.values.Scaled(scale)), b, method, preconditioner);
    }
  });
}

TEST_P(SparseIterative, EachItemStopsByItself) {
  SparseBatch a = Hermitian(Structure::Banded(40, 1), {3});
  for (const auto& [row, column] : a.pattern.structure.places) a.Set(0, {row, column}, row == column ? 2 : 0);
  Tensor b = Uniform({3, 40, 1});
  b.SetItem(2, Full({40, 1}, 0));
  for (const IterativeMethod method : kMethods) {
    const Tensor iterations = ExpectConvergence(a, b, method, kJacobi, Uniform(b.shape));
    EXPECT_LE(iterations.Integer(0), 2);  // The second, to clear the rounding of the guess.
    EXPECT_GT(iterations.Integer(1), 2);
    EXPECT_EQ(iterations.Integer(2), 0);
  }
}

TEST_P(SparseIterative, AGoodGuessOrExactFactorsSaveIterations) {
  const SparseBatch a = Hermitian(Structure::Banded(50, 1), {});
  const Tensor b = Uniform({50, 1});
  const Tensor x = Run(OperationNamed("iterative_solve"), a, {b})[0];
  EXPECT_EQ(ExpectConvergence(a, b, kBicgstab, kNone, x).Integer(0), 0);
  // A second may be needed to clear the rounding of the first.
  EXPECT_LE(ExpectConvergence(a, b, kCg, kIc0).Integer(0), 2);
  EXPECT_LE(ExpectConvergence(a, b, kBicgstab, kIlu0).Integer(0), 2);
}

TEST_P(SparseIterative, RunningOutGivesTheLastIterateAndItsResidual) {
  for (const int64_t side : {6, 100}) {
    const SparseBatch a = Hermitian(Structure::Grid(side), {});
    const Tensor b = Uniform({side * side, 1});
    const std::vector<Tensor> results =
        Run(OperationNamed("iterative_solve"), a, {b}, Attributes().Set("max_iterations", 1));
    EXPECT_EQ(results[1].Integer(0), -2);
    EXPECT_EQ(results[2].Integer(0), 1);
    EXPECT_NEAR(results[3].values[0].real(), TrueResiduals(results[0], a, b)[0], 1e-6);
    EXPECT_LT(results[3].values[0].real(), 1);
  }
}

// CG never settles on a matrix that is not Hermitian. A GPU pauses such long work, at a different point in each item.
TEST_P(SparseIterative, EqualItemsGetEqualBitsHoweverLongTheyTake) {
  constexpr int64_t kMost = 30'000;
  const bool gpu = GetParam().device == Device::kGpu;
  const SparseBatch a = Written(2, {1, 0.5, -0.5, 1});
  for (const auto& [items, columns] : {Place(1, 3), Place(gpu ? 3000 : 3, 2)}) {
    const Tensor b = Of({2, 1}, {1, 0.25}).BroadcastTo({items, 2, columns});
    const auto attributes = Attributes().Set("method", kCg).Set("max_iterations", kMost);
    const std::vector<Tensor> results = Run(OperationNamed("iterative_solve"), a, {b}, attributes);
    const Tensor first = Of({2, 1}, {results[0].at(0, 0, 0), results[0].at(0, 1, 0)});
    EXPECT_TRUE(Matches(results[0], first.BroadcastTo(b.shape)));
    EXPECT_TRUE(Matches(results[1], Tensor::Full(DType::kInt32, {items}, -2)));
    EXPECT_TRUE(Matches(results[2], Tensor::Full(DType::kInt32, {items}, kMost)));
    const double residual = TrueResiduals(results[0], a, b).back();
    EXPECT_NEAR(results[3].values.back().real(), residual, 1e-3 * residual);
  }
}

TEST_P(SparseIterative, WhatCannotBeReachedIsNotClaimed) {
  const auto info = [&](const SparseBatch& a, const Tensor& b, const Attributes& attributes) {
    return Run(OperationNamed("iterative_solve"), a, {b}, attributes)[1].Integer(0);
  };
  const double max = Limits::Of(dtype()).max;
  for (const IterativeMethod method : kMethods) {
    const auto attributes = Attributes().Set("method", method);
    EXPECT_EQ(info(Written(2, {1, 1, 1, 1}), Of({2}, {1, 2}), attributes), -2);
    EXPECT_EQ(info(Written(1, {0.25}), Of({1}, {max}), attributes), -2);
    EXPECT_EQ(info(Hermitian(Structure::Grid(6), {}), Uniform({36}), Attributes(attributes).Set("rtol", 1e-25)), -2);
  }
}

TEST_P(SparseIterative, AFailedItemAffectsNoOther) {
  for (const int64_t order : {10, 5000}) {
    const SparseBatch sound = Hermitian(Structure::Banded(order, 1), {5});
    const Tensor sound_b = Uniform({5, order, 1});
    SparseBatch a = sound;
    a.Set(0, {3, 4}, kNan);
    a.Set(2, {0, 0}, 0);
    Tensor b = sound_b;
    b.at(3, 9, 0) = kInf;
    for (const Preconditioner preconditioner : {kJacobi, kIlu0, kIc0}) {
      const auto attributes = Attributes().Set("preconditioner", preconditioner);
      std::vector<Tensor> expected = Run(OperationNamed("iterative_solve"), sound, {sound_b}, attributes);
      expected[1] = Integers({5}, {-1, 0, 1, -1, 0});
      for (const int item : {0, 2, 3}) {
        expected[0].SetItem(item, Full({order, 1}, {kNan, kNan}));
        expected[2].values[item] = 0;
        expected[3].values[item] = kNan;
      }
      const std::vector<Tensor> results = Run(OperationNamed("iterative_solve"), a, {b}, attributes);
      for (size_t i = 0; i < results.size(); ++i) EXPECT_TRUE(Matches(results[i], expected[i])) << "result " << i;
    }
  }
}

TEST_P(SparseIterative, OnlyAPreconditionerNeedsTheDiagonal) {
  const SparseBatch a = Written(2, {2, 1, 1, kNan});
  const Tensor b = Of({2, 1}, {1, 2});
  ExpectConvergence(a, b, kBicgstab, kNone);
  for (const Preconditioner preconditioner : {kJacobi, kIlu0, kIc0}) {
    EXPECT_EQ(
        Run(OperationNamed("iterative_solve"), a, {b}, Attributes().Set("preconditioner", preconditioner))[1].Integer(
            0),
        2);
  }
}

INSTANTIATE_TEST_SUITE_P(, SparseIterative, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
