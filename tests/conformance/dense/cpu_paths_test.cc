// Either side of the thresholds in core/cpu/tuning.h, and every remainder of the CPU's vectors, blocks and panels.
#include <algorithm>

#include "core/cpu/tuning.h"
#include "core/ops/solvers/lu.h"
#include "tests/conformance/harness.h"

namespace linalg::conformance {
namespace {

// Fills the widest vectors once, and leaves a group with spare lanes.
constexpr int64_t kLaneItems = 19;
// Several panels, the last of them narrow.
constexpr int64_t kBlockedOrder = cpu::kSinglePanelOrder + 13;
constexpr std::array kDenseStorages = {Storage::kRowMajor, Storage::kColumnMajor};

class CpuPaths : public Conformance {
 protected:
  static Tensor Infos(const Dims& batch, int64_t info) { return Tensor::Full(DType::kInt32, batch, info); }

  std::vector<Tensor> ExpectFactors(const Tensor& a, int64_t info = 0) {
    std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
    EXPECT_TRUE(IsFactorization(factors[0], factors[1], a));
    EXPECT_TRUE(Matches(factors[2], Infos(a.batch(), info)));
    if (!IsComplex(dtype())) {
      EXPECT_TRUE(ArePivotsOfLapack(factors[1], a));
    }
    return factors;
  }

  // The results of lu_factor, then those of lu_solve and of solve.
  std::vector<Tensor> RunEveryLu(const Tensor& a, const Tensor& b, Transpose trans) {
    const Attributes attributes = Attributes().Set("trans", trans);
    std::vector<Tensor> results = Run(OperationNamed("lu_factor"), {a});
    for (const std::vector<Tensor>& more : {Run(OperationNamed("lu_solve"), {results[0], results[1], b}, attributes),
                                            Run(OperationNamed("solve"), {a, b}, attributes)}) {
      results.insert(results.end(), more.begin(), more.end());
    }
    return results;
  }

  void ExpectEveryLu(int64_t count, int64_t n, int64_t columns, Transpose trans) {
    const Tensor a = Uniform({count, n, n});
    const Tensor b = Uniform({count, n, columns});
    const std::vector<Tensor> results = RunEveryLu(a, b, trans);
    EXPECT_TRUE(IsFactorization(results[0], results[1], a));
    for (const size_t x : {3, 5}) EXPECT_TRUE(IsSolution(results[x], a.After(trans), b));
    for (const size_t info : {2, 4, 6}) EXPECT_TRUE(Matches(results[info], Infos({count}, 0)));
  }

  // With storage, transposes and scalars drawn by chance.
  void ExpectProduct(int64_t count, int64_t m, int64_t n, int64_t k) {
    const std::array<Scalar, 3> scalars = {1.0, -2.0, Round(dtype(), {0.75, -0.5})};
    const Scalar alpha = random().Pick(scalars);
    const Scalar beta = random().OneIn(3) ? 0.0 : random().Pick(scalars);
    const Transpose trans_a = random().Pick(kTransposes);
    const Transpose trans_b = random().Pick(kTransposes);
    const Tensor a = Uniform({count, m, k});
    const Tensor b = Uniform({count, k, n});
    const Tensor c = Uniform({count, m, n});
    Use(random().Pick(kStorages));
    const Attributes attributes =
        Attributes().Set("alpha", alpha).Set("beta", beta).Set("trans_a", trans_a).Set("trans_b", trans_b);
    const Tensor result = Run(OperationNamed("gemm"), {a.After(trans_a), b.After(trans_b), c}, attributes)[0];
    EXPECT_TRUE(IsProduct(result, alpha, a, b, beta, c));
  }
};

TEST_P(CpuPaths, LuInLanesWithEveryStorageAndTranspose) {
  for (int64_t n = 1; n <= 13; ++n) {
    for (const Storage storage : kStorages) {
      Use(storage);
      for (const Transpose trans : kTransposes) ExpectEveryLu(kLaneItems, n, random().Between(1, 7), trans);
    }
  }
}

TEST_P(CpuPaths, LuAtTheLimitsOfTheLanes) {
  for (int64_t n = cpu::kInterleavedLuOrder - 2; n <= cpu::kInterleavedLuOrder + 1; ++n) {
    Use(random().Pick(kStorages));
    ExpectEveryLu(9, n, n % 2 == 0 ? cpu::kInterleavedRightHandSides : 1, random().Pick(kTransposes));
  }
  ExpectEveryLu(kLaneItems, 6, cpu::kInterleavedRightHandSides + 1, Transpose::kNone);
}

TEST_P(CpuPaths, BadItemInAnyLaneChangesNoBitOfItsNeighbours) {
  for (const int64_t n : {3, 14}) {
    const Tensor healthy = Uniform({kLaneItems, n, n});
    const Tensor b = Uniform({kLaneItems, n, 2});
    for (const Transpose trans : {Transpose::kNone, Transpose::kConjugateTranspose}) {
      const std::vector<Tensor> undisturbed = RunEveryLu(healthy, b, trans);
      for (int64_t bad = 0; bad < kLaneItems; ++bad) {
        Tensor a = healthy;
        const bool singular = random().OneIn(3);
        if (singular) a.SetItem(bad, Full({n, n}, 0));
        if (!singular) a.at(bad, random().Between(0, n - 1), random().Between(0, n - 1)) = bad % 2 == 0 ? kNan : kInf;
        const std::vector<Tensor> results = RunEveryLu(a, b, trans);
        std::vector<Tensor> expected = undisturbed;
        expected[0].SetItem(bad, results[0].Item(bad));
        std::copy_n(results[1].values.begin() + bad * n, n, expected[1].values.begin() + bad * n);
        for (const size_t x : {3, 5}) expected[x].SetItem(bad, Full({n, 2}, {kNan, kNan}));
        for (const size_t info : {2, 4, 6}) expected[info].values[bad] = singular ? 1 : kInfoNotFinite;
        for (size_t i = 0; i < results.size(); ++i) {
          EXPECT_TRUE(Matches(results[i], expected[i])) << "result " << i << " with item " << bad << " bad";
        }
      }
    }
  }
}

// The lanes look for these only in the solution, which a zero b must not keep clean.
TEST_P(CpuPaths, SuppliedFactorsWithAnyOneEntryNotFinite) {
  constexpr int64_t kOrder = 5;
  constexpr int64_t kItems = kOrder * kOrder;
  const Tensor pivots = Tensor::Generate(DType::kInt32, {kOrder}, [](int64_t, int64_t k, int64_t) { return k + 1; });
  for (const Scalar poison : {Scalar(kNan), Scalar(kInf), IsComplex(dtype()) ? Scalar(0, kInf) : Scalar(-kInf)}) {
    Tensor lu = Tensor::Diagonal(dtype(), {kItems, kOrder, kOrder}, 2);
    for (int64_t t = 0; t < kItems; ++t) lu.at(t, t / kOrder, t % kOrder) = poison;
    for (const Transpose trans : kTransposes) {
      const Tensor infos =
          Run(OperationNamed("lu_solve"), {lu, pivots, Full({kOrder}, 0)}, Attributes().Set("trans", trans))[1];
      EXPECT_TRUE(Matches(infos, Infos({kItems}, kInfoNotFinite)));
    }
  }
}

TEST_P(CpuPaths, ProductsInLanes) {
  for (int64_t m = 1; m <= 5; ++m) {
    for (int64_t n = 1; n <= 8; ++n) {
      for (const int64_t k : {1, 2, 3, 4, 7}) ExpectProduct(kLaneItems, m, n, k);
    }
  }
  for (const int64_t past : {0, 1}) {
    const int64_t gemm = cpu::kInterleavedGemmOrder + past;
    const int64_t gemv = cpu::kInterleavedGemvOrder + past;
    ExpectProduct(kLaneItems, gemm, gemm, gemm);
    ExpectProduct(kLaneItems, gemv, 1, gemv);
    ExpectProduct(kLaneItems, 1, gemv, gemv);
  }
}

TEST_P(CpuPaths, ProductsWithEveryRemainderOfARegisterBlock) {
  for (int64_t m = 1; m <= cpu::kProductTileStep + 1; ++m) {
    for (int64_t n = 1; n <= 9; ++n) {
      ExpectProduct(1, m, n, random().Between(15, 22));
      ExpectProduct(1, n, m, random().Between(15, 22));
    }
  }
}

TEST_P(CpuPaths, ProductsOfSeveralTilesAndPasses) {
  for (int round = 0; round < 3; ++round) {
    ExpectProduct(1, cpu::kProductTileSide + 1, 10, 5);
    ExpectProduct(1, 10, cpu::kProductTileSide + 1, 5);
    ExpectProduct(1, 25, 17, 2 * cpu::kProductDepth + round);
    ExpectProduct(1, 50, 1, cpu::kGemvTileElements / 50 + 1);
  }
}

// Right-hand sides that fill several sets of registers, and leave a rest.
TEST_P(CpuPaths, SubstitutionOfWideRightHandSides) {
  for (const Storage storage : kDenseStorages) {
    Use(storage);
    for (const Transpose trans : kTransposes) ExpectEveryLu(1, 37, 141, trans);
  }
}

TEST_P(CpuPaths, BlockedLuOfSquareTallAndWideMatrices) {
  for (const Storage storage : kDenseStorages) {
    Use(storage);
    ExpectEveryLu(1, kBlockedOrder, 2, Transpose::kNone);
    ExpectFactors(Uniform({kBlockedOrder + 50, kBlockedOrder}));
    ExpectFactors(Uniform({cpu::kProductTileSide + cpu::kTallLuAspect * kBlockedOrder, kBlockedOrder}));
    ExpectFactors(Uniform({kBlockedOrder, kBlockedOrder + 150}));
  }
}

// Too large to multiply out quickly, so the factors are judged by what they solve.
TEST_P(CpuPaths, BlockedLuOfSeveralTilesAndStrips) {
  constexpr int64_t kOrder = cpu::kProductTileSide + cpu::kLuPanelWidth + 7;
  const Tensor a = Uniform({kOrder, kOrder});
  const Tensor b = Uniform({kOrder, 1});
  for (const Storage storage : kDenseStorages) {
    Use(storage);
    const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
    EXPECT_TRUE(IsSolution(Run(OperationNamed("lu_solve"), {factors[0], factors[1], b})[0], a, b));
  }
}

TEST_P(CpuPaths, BlockedLuReportsAFaultInALaterPanel) {
  constexpr int64_t kColumn = kBlockedOrder / 2;
  Tensor singular = Uniform({kBlockedOrder, kBlockedOrder});
  Tensor poisoned = singular;
  for (int64_t i = 0; i < kBlockedOrder; ++i) singular.at(0, i, kColumn) = 0;
  poisoned.at(0, 3, kColumn) = kInf;
  for (const Storage storage : kDenseStorages) {
    Use(storage);
    ExpectFactors(singular, kColumn + 1);
    const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {poisoned});
    EXPECT_TRUE(ArePivots(factors[1], poisoned));
    EXPECT_TRUE(Matches(factors[2], Infos({}, kInfoNotFinite)));
  }
}

INSTANTIATE_TEST_SUITE_P(, CpuPaths,
                         testing::Values(Target{Device::kCpu, DType::kFloat32}, Target{Device::kCpu, DType::kFloat64},
                                         Target{Device::kCpu, DType::kComplex64},
                                         Target{Device::kCpu, DType::kComplex128}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
