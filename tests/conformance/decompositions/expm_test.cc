// expm.
#include <cmath>

#include "tests/conformance/decompositions/harness.h"
#include "tests/conformance/decompositions/real_matrices.h"

namespace linalg::conformance {
namespace {

// One for each way of each back end, in every dtype.
constexpr auto kOrders = std::to_array<int64_t>({2, 7, 30, 90});

class Expm : public DecompositionConformance {
 protected:
  // Neighbours need different numbers of squarings.
  Tensor OfMixedNorms(int64_t count, int64_t n) {
    constexpr std::array kNorms = {1.0, 12.0, 1e-3, 3.0, 0.0, 0.4, 1e-12};
    const Tensor u = Uniform({count, n, n});
    return Tensor::Generate(dtype(), u.shape, [&](int64_t t, int64_t i, int64_t j) {
      return u.at(t, i, j) * kNorms[t % kNorms.size()] / std::sqrt(n);
    });
  }

  // `corner` in the last two rows and columns of an identity times `rest`.
  static Tensor Embedded(int64_t n, const std::array<Scalar, 4>& corner, double rest) {
    return Tensor::Generate(dtype(), {n, n}, [&](int64_t, int64_t i, int64_t j) {
      return std::min(i, j) >= n - 2 ? corner[2 * (i - n + 2) + j - n + 2] : i == j ? rest : 0;
    });
  }

  // Each entry must be right to so many epsilons of its own size, alone and in a batch.
  void ExpectEntries(const std::array<Scalar, 4>& a, const std::array<Scalar, 4>& expected, double epsilons) {
    for (const int64_t n : kOrders) {
      for (const int64_t count : {1, n < 30 ? 17 : 2}) {
        const Results results = Answer({"expm"}, {Embedded(n, a, 0).WithBatch({count})});
        EXPECT_TRUE(Matches(results[0], Embedded(n, expected, 1).WithBatch({count}), epsilons));
        EXPECT_EQ(results[1].Integer(0), 0);
      }
    }
  }
};

TEST_P(Expm, EveryKernelBriefly) {
  for (const int64_t n : {1, 3, 6, 17, 41}) Expect({"expm"}, {OfMixedNorms(n < 10 ? 19 : 4, n)});
  Expect({"expm"}, {OfMixedNorms(2, 89)});
}

TEST_P(Expm, MixedNormsAtEverySize) {
  for (const int64_t n : {1, 2, 3, 4, 5, 8, 9, 12, 13, 16, 20, 21, 24, 25, 32, 33, 44, 45, 64, 65, 88, 89}) {
    for (const int64_t count : {1, n <= 5 ? 131 : n <= 25 ? 19 : 3}) {
      Use(random().Pick(kStorages));
      Expect({"expm"}, {OfMixedNorms(count, n)});
    }
  }
}

TEST_P(Expm, LargeOrder) { Expect({"expm"}, {OfMixedNorms(1, 259)}, /*most_columns=*/4); }

TEST_P(Expm, MoreLargeItemsThanOnePieceOfAGpu) {
  if (!OnGpu() || dtype() != DType::kComplex128) GTEST_SKIP() << "only the widest items fill a piece soon";
  const Tensor distinct = OfMixedNorms(3, 45);
  const Results first = Expect({"expm"}, {distinct});
  EXPECT_TRUE(IsNear(Answer({"expm"}, {Repeated(distinct, 4201)})[0], Repeated(first[0], 4201), 1e-8));
}

TEST_P(Expm, EveryKindOfModestNorm) {
  for (const int64_t n : {2, 3, 8, 26}) {
    std::vector<Tensor> kinds;
    for (NamedMatrix& matrix : TestMatrices(random(), dtype(), n, n, /*hermitian=*/false)) {
      double largest = 1;
      for (const Scalar entry : matrix.a.values) largest = std::max(largest, std::abs(entry));
      kinds.push_back(matrix.a.Scaled(1 / largest));
    }
    Expect({"expm"}, {Stacked(kinds)});
  }
}

TEST_P(Expm, LargeRealMatrices) {
  const std::vector<NamedMatrix> files = RealMatrices(dtype(), 70);
  if (files.empty()) GTEST_SKIP() << "LINALGD_TEST_DATA does not name a folder of real systems";
  for (const auto& [name, batch] : files) {
    if (batch.rows() != batch.cols()) continue;
    SCOPED_TRACE(name);
    const Tensor a = batch.Item(0);
    double squares = 0;
    for (const Scalar entry : a.values) squares += std::norm(entry);
    Expect({"expm"}, {Stacked({a.Scaled(1 / std::sqrt(squares)), a.Scaled(-30 / std::sqrt(squares))})});
  }
}

TEST_P(Expm, SlowModesSurviveFastOnes) {
  const double slow = std::exp(-1.0);
  ExpectEntries({-1, 0, 3000, -3000}, {slow, 0, slow * 3000 / 2999, 0}, 16);
  const double fastest = Limits::Of(dtype()).max * 0x1p-16;
  ExpectEntries({-1, 0, fastest, -fastest}, {slow, 0, slow, 0}, 32);
  ExpectEntries({-1e6, 1e6, 1e6, -1e6}, {0.5, 0.5, 0.5, 0.5}, 16);
}

TEST_P(Expm, DecayedEntriesKeepTheirDigits) {
  ExpectEntries({-60, 0, 0, -0.5}, {std::exp(-60.0), 0, 0, std::exp(-0.5)}, 400);
  ExpectEntries({-Limits::Of(dtype()).max, 0, 0, 0}, {0, 0, 0, 1}, 0);
}

TEST_P(Expm, FarFromNormal) {
  for (const double b : {1e4, 0x1p100}) {
    ExpectEntries({1, b, 0, -1}, {std::exp(1.0), b * std::sinh(1.0), 0, std::exp(-1.0)}, 32);
    ExpectEntries({0, b, 0, 0}, {1, b, 0, 1}, 4);
  }
}

TEST_P(Expm, Rotations) {
  ExpectEntries({0, 0, 0, 0}, {1, 0, 0, 1}, 0);
  for (const double t : {1e-20, 0.7, 7.0}) {
    ExpectEntries({0, t, -t, 0}, {std::cos(t), std::sin(t), -std::sin(t), std::cos(t)}, 8 * (1 + t));
  }
}

TEST_P(Expm, NanInfAndOverflowTouchNoNeighbour) {
  for (const int64_t n : {1, 2, 4, 7, 16, 30, 90}) {
    const int64_t count = n < 30 ? 37 : 8;
    const Tensor sound = OfMixedNorms(count, n);
    Tensor spoiled = sound;
    Tensor infos = Tensor::Full(DType::kInt32, {count}, 0);
    for (int64_t t = 1; t < count; t += 2) {
      const int64_t i = random().Between(0, n - 1);
      const bool overflows = t % 4 == 1;
      if (overflows) {
        spoiled.at(t, i, i) = t == 1 ? Limits::Of(dtype()).max : 800;
      } else {
        spoiled.at(t, i, random().Between(0, n - 1)) = t % 8 == 3 ? kNan : -kInf;
      }
      infos.values[t] = overflows ? 1 : kInfoNotFinite;
    }
    ExpectIsolated({"expm"}, {spoiled}, {sound}, infos);
  }
}

TEST_P(Expm, EveryStorageAndEmptyShapes) {
  UseResidentOperands();
  for (const Storage storage : kStorages) {
    Use(storage);
    for (const int64_t n : {0, 3, 26, 89}) Expect({"expm"}, {random().WithRepeats(OfMixedNorms(2, n), 1)});
  }
  Expect({"expm"}, {Full({0, 3, 3}, 0)});
}

INSTANTIATE_TEST_SUITE_P(, Expm, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
