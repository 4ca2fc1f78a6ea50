// solve_banded.
#include <algorithm>
#include <cmath>

#include "tests/conformance/decompositions/bands.h"
#include "tests/conformance/decompositions/real_matrices.h"
#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {
namespace {

// Each narrow kernel, full and padded; the general one; and that with panels on the CPU and several warps on a GPU.
constexpr std::array<Bandwidths, 7> kPaths = {{{1, 1}, {2, 2}, {1, 2}, {4, 4}, {3, 1}, {5, 7}, {25, 17}}};

class Banded : public SolverConformance {
 protected:
  static bool IsSingle() { return RealDTypeOf(dtype()) == DType::kFloat32; }
  static double Epsilon() { return Limits::Of(dtype()).epsilon; }

  Bands Sound(const Dims& batch, int64_t n, Bandwidths widths) {
    return Bands::WellConditioned(random(), dtype(), batch, n, widths);
  }

  std::vector<Tensor> Solve(const Bands& a, const Tensor& b) {
    return Run(OperationNamed("solve_banded"), {a.ab, b},
               Attributes().Set("lower", a.widths.lower).Set("upper", a.widths.upper));
  }

  // `infos` are those of the matrices, and 0 if there are none.
  void Expect(const Bands& a, const Tensor& b, const std::vector<Scalar>& infos = {}) {
    Sample sample = a.ab;
    if (!infos.empty()) sample.infos.values = infos;
    const std::vector<Tensor> results = Solve(a, b);
    const Verdicts verdicts(sample, b.batch(), results[1]);
    const Tensor x = verdicts.SoundSolutions(results[0], a.order(), b);
    EXPECT_TRUE(Passes("solve_banded", {verdicts.Sound(a.ab), verdicts.Sound(b)}, {x},
                       {.lower = a.widths.lower, .upper = a.widths.upper}));
  }

  void Expect(int64_t count, int64_t n, Bandwidths widths, int64_t columns = 1) {
    const Bands a = Sound({count}, n, widths);
    Expect(a, Uniform({count, n, columns}));
  }

  void ExpectOnes(const Bands& a, double most_error) {
    const std::vector<Tensor> results = Solve(a, a.RowSums());
    EXPECT_TRUE(Matches(results[1], Sample(a.ab).infos));
    EXPECT_EQ(std::ranges::count_if(results[0].values, [&](Scalar x) { return !(std::abs(x - 1.0) <= most_error); }),
              0);
  }

  // Every other item has a fault.
  void ExpectFaults(int64_t n, Bandwidths widths, int64_t columns) {
    const std::vector<int64_t> positions = FaultPositions(n);
    Bands a = Sound({std::ssize(positions) * 10 + 1}, n, widths);
    std::vector<Scalar> infos(a.ab.items());
    int64_t t = 1;
    const auto note = [&](int64_t info) {
      infos[t] = static_cast<double>(info);
      t += 2;
    };
    for (const int64_t k : positions) {
      const int64_t top = std::max<int64_t>(k - widths.upper, 0);
      const int64_t bottom = std::min(k + widths.lower, n - 1);
      for (const int64_t i : {top, k, bottom}) {
        const double bad = random().OneIn(2) ? kNan : kInf;
        a.at(t, i, k) = IsComplex(dtype()) && random().OneIn(2) ? Scalar(1, bad) : Scalar(bad, 0);
        note(kInfoNotFinite);
      }
      for (int64_t i = top; i <= bottom; ++i) a.at(t, i, k) = a.at(t + 2, i, k) = 0;
      note(k + 1);
      a.at(t, n - 1, n - 1) = kNan;
      note(kInfoNotFinite);
    }
    Expect(a, Uniform({a.ab.items(), n, columns}), infos);
  }

  // -(c u')', whose rows sum to zero but for rounding, unless its first is `pinned`.
  Bands Neumann(const Dims& batch, int64_t n, bool pinned = false) {
    const Tensor uniform = random().Uniform(DType::kFloat64, Join(batch, {n, 1}));
    return Bands::Generate(dtype(), batch, n, {1, 1}, [&](int64_t t, int64_t i, int64_t j) {
      const auto c = [&](int64_t k) { return k == 0 ? (pinned ? 1 : 0) : k == n ? 0 : 2 + uniform.at(t, k, 0).real(); };
      return i == j ? c(i) + c(i + 1) : -c(std::max(i, j));
    });
  }

  // Rounding may also leave a last pivot of exactly zero.
  void ExpectSingular(const Bands& a, int64_t least_nearly_singular) {
    const int64_t n = a.order();
    const std::vector<Tensor> results = Solve(a, Uniform({n, 1}));
    int64_t nearly_singular = 0;
    for (int64_t t = 0; t < a.ab.items(); ++t) {
      const int64_t info = results[1].Integer(t);
      EXPECT_TRUE(info == n || info == n + 1) << "item " << t << " has the info " << info;
      EXPECT_EQ(std::isfinite(std::abs(results[0].at(t, 0, 0))), info == n + 1) << "item " << t;
      nearly_singular += info == n + 1 ? 1 : 0;
    }
    EXPECT_GE(nearly_singular, least_nearly_singular);
  }
};

TEST_P(Banded, EveryKernelBriefly) {
  for (const Bandwidths widths : kPaths) {
    Use(Storage::kRowMajor);
    Expect(35, 72, widths);
    Use(random().Pick(kStorages));
    Expect(2, 37, widths, 34);
  }
  const Bands shared = Sound({}, 72, {1, 1});
  Expect(shared, Uniform({35, 72, 1}));
  ExpectFaults(3, {1, 1}, 1);
  ExpectSingular(Neumann({4}, 40).Widened({25, 17}), 1);
}

TEST_P(Banded, TheSmallestSystems) {
  EXPECT_TRUE(Matches(Solve({Of({1, 1}, {4}), {0, 0}}, Of({1}, {2}))[0], Of({1}, {0.5})));
  EXPECT_TRUE(Matches(Solve({Of({3, 1}, {0, 4, 0}), {1, 1}}, Of({1}, {2}))[0], Of({1}, {0.5})));
  EXPECT_TRUE(Matches(Solve({Of({3, 2}, {0, 1, 2, 3, 1, 0}), {1, 1}}, Of({2}, {4, 7}))[0], Of({2}, {1, 2}), 2));
}

// Many of these bands are wider than their matrices.
TEST_P(Banded, EverySmallShape) {
  for (int64_t lower = 0; lower <= 6; ++lower) {
    for (int64_t upper = 0; upper <= 6; ++upper) {
      for (const int64_t n : {0, 1, 2, 3, 4, 5, 6, 9, 18}) {
        Use(random().Pick(kStorages));
        Expect(random().OneIn(3) ? 1 : 9, n, {lower, upper});
      }
    }
  }
  Expect(3, 4, {700, 0});
  Expect(3, 20, {2, 900});
}

TEST_P(Banded, OrdersInEveryStorage) {
  for (const Bandwidths widths : kPaths) {
    for (const int64_t n : kSizes) {
      for (const Storage storage : StoragesFor(n)) {
        Use(storage);
        Expect(widths.lower <= 4 ? 9 : 2, n, widths);
      }
    }
  }
}

// Unlike a dominant entry, these let a row be passed over again and again.
TEST_P(Banded, UniformEntries) {
  for (const Bandwidths widths : {Bandwidths{1, 1}, {2, 2}, {4, 4}, {6, 6}, {25, 25}}) {
    const Tensor ab = Uniform({20, widths.lower + widths.upper + 1, 90});
    const Tensor b = Uniform({20, 90, 1});
    EXPECT_TRUE(
        Passes("solve_banded", {ab, b}, {Solve({ab, widths}, b)[0]}, {.lower = widths.lower, .upper = widths.upper}));
  }
}

TEST_P(Banded, WideBands) {
  for (const Bandwidths widths : {Bandwidths{24, 8}, {23, 40}, {40, 0}, {0, 40}, {70, 3}, {130, 140}, {299, 299}}) {
    Use(random().Pick(kStorages));
    Expect(widths.lower < 100 ? 3 : 1, 300, widths, 2);
  }
}

TEST_P(Banded, Batches) {
  for (const Bandwidths widths : {Bandwidths{1, 1}, {2, 2}, {5, 1}}) {
    for (const int64_t count : kBatchCounts) {
      Use(random().Pick(kStorages));
      Expect(count, 36, widths);
    }
  }
  Expect(kPastGridLimit, 2, {1, 1});
  Expect(5000, 6, {5, 0});
}

TEST_P(Banded, RightHandSides) {
  for (const Bandwidths widths : kPaths) {
    for (const int64_t columns : {0, 2, 3, 4, 5, 32, 33, 130}) {
      Use(random().Pick(kStorages));
      Expect(columns < 32 ? 9 : 2, 40, widths, columns);
    }
    const Bands a = Sound({5}, 40, widths);
    Expect(a, Uniform({40}));
  }
  Expect(1, 300, {5, 5}, 400);
}

TEST_P(Banded, Broadcasts) {
  UseResidentOperands();
  for (const Bandwidths widths : kPaths) {
    for (const auto& [batch, b] : {std::pair<Dims, Dims>{{}, {70, 40, 1}},
                                   {{1}, {5, 40, 3}},
                                   {{9}, {40, 1}},
                                   {{3, 1}, {4, 40, 2}},
                                   {{}, {3, 40, 0}}}) {
      Use(random().Pick(kStorages));
      Bands a = Sound(batch, 40, widths);
      Expect(a, Uniform(b));
      a.at(0, 7, 7) = kNan;
      std::vector<Scalar> infos(a.ab.items());
      infos[0] = kInfoNotFinite;
      Expect(a, Uniform(b), infos);
    }
  }
}

TEST_P(Banded, AFailedItemAffectsNoOther) {
  for (const Bandwidths widths : kPaths) {
    for (const int64_t n : {1, 2, 7, 40}) {
      Use(random().Pick(kStorages));
      ExpectFaults(n, widths, random().Pick(std::array{0, 1, 1, 2, 6}));
    }
  }
  ExpectFaults(7, {0, 0}, 1);
  ExpectFaults(7, {1, 1}, 40);
}

TEST_P(Banded, BitsDoNotDependOnNeighbours) {
  for (const Bandwidths widths : kPaths) {
    Bands a = Sound({9}, 40, widths);
    const Tensor b = Uniform({9, 40, 1});
    const Tensor before = Solve(a, b)[0];
    a.at(1, 3, 3) = kNan;
    EXPECT_TRUE(Matches(Solve(a, b)[0].Item(2), before.Item(2)));
  }
}

TEST_P(Banded, NanInOneRightHandSideStaysThere) {
  for (const Bandwidths widths : kPaths) {
    const Bands a = Sound({9}, 40, widths);
    Tensor b = Uniform({9, 40, 1});
    const Tensor before = Solve(a, b)[0];
    b.at(1, 20, 0) = kNan;
    const std::vector<Tensor> results = Solve(a, b);
    EXPECT_TRUE(Matches(results[1], Sample(a.ab).infos));
    EXPECT_TRUE(std::isnan(results[0].at(1, 0, 0).real()));
    EXPECT_TRUE(Matches(results[0].Item(2), before.Item(2)));
  }
}

TEST_P(Banded, FactorsThatOverflow) {
  const double huge = Limits::Of(dtype()).max;
  const Bands a{Of({3, 2}, {0, huge, 1, huge, -1, 0}).WithBatch({9}), {1, 1}};
  Expect(a, Uniform({9, 2, 1}), std::vector<Scalar>(9, kInfoNotFinite));
}

TEST_P(Banded, SubnormalAndHugePivots) {
  const double subnormal = IsSingle() ? 0x1p-135 : 0x1p-1030;
  std::vector<Scalar> scales = {subnormal, Limits::Of(dtype()).min_normal * 45, Limits::Of(dtype()).max / 4,
                                FarScales(dtype())[0], FarScales(dtype())[1]};
  for (int i = 0; IsComplex(dtype()) && i < 5; ++i) scales.push_back(scales[i] * Scalar(1, -1));
  for (const Bandwidths widths : {Bandwidths{1, 1}, {2, 2}, {5, 5}}) {
    for (const Scalar scale : scales) {
      for (const int64_t count : {1, 9}) {
        // Blocks of order 2, which need no swap and then one.
        const auto entry = [&](int64_t, int64_t i, int64_t j) {
          return scale * (i / 2 != j / 2 ? 0.0 : i / 2 % 2 == 0 ? (i == j ? 2.0 : 1.0) : (i == j ? 0.0 : 1.0));
        };
        ExpectOnes(Bands::Generate(dtype(), {count}, 8, widths, entry), 4 * Epsilon());
      }
    }
  }
}

TEST_P(Banded, NeumannLaplaciansAreSingular) {
  for (const Bandwidths widths : kPaths) {
    for (const int64_t n : {3, 10, 100, 700}) {
      Use(random().Pick(kStorages));
      ExpectSingular(Neumann({24}, n).Widened(widths), 1);
    }
  }
  for (const double scale : FarScales(dtype())) ExpectSingular({Neumann({24}, 50).ab.Scaled(scale), {1, 1}}, 1);
}

// Their last pivots are suspect, and cleared.
TEST_P(Banded, IllConditionedIsNotSingular) {
  for (const Bandwidths widths : kPaths) {
    Bands a = Neumann({9}, 10);
    for (int64_t t = 0; t < 9; ++t) a.at(t, 0, 0) = Round(dtype(), a.at(t, 0, 0) + (IsSingle() ? 1e-4 : 1e-10));
    Expect(a.Widened(widths), Uniform({9, 10, 1}));
  }
}

TEST_P(Banded, ScalingAloneIsNeverFlagged) {
  const int64_t most = IsSingle() ? 26 : 199;
  for (const Bandwidths widths : kPaths) {
    for (const int64_t n : {4, 9, 33, 70}) {
      const Bands plain = Sound({20}, n, widths);
      const Tensor powers = random().Integers({20, n, 2}, -most, most);
      const Bands a = Bands::Generate(dtype(), {20}, n, widths, [&](int64_t t, int64_t i, int64_t j) {
        return plain.at(t, i, j) * std::exp2(powers.at(t, i, 0).real() + powers.at(t, j, 1).real());
      });
      Expect(a, Uniform({20, n, 1}));
    }
  }
}

// Among small integers, plain partial pivoting may take a rounding error in a large row for a pivot.
TEST_P(Banded, RowsOfDifferentSizesDoNotMisleadThePivoting) {
  const int64_t most = IsSingle() ? 26 : 199;
  for (const Bandwidths widths : {Bandwidths{2, 2}, {4, 4}, {6, 5}}) {
    for (const int64_t n : {5, 8, 16, 32}) {
      const Tensor entries = random().Integers({100, n, n}, -3, 3);
      const Tensor chances = random().Integers({100, n, n}, 0, widths.lower);
      const Tensor powers = random().Integers({100, n, 1}, -most, most);
      const Bands sparse = Bands::Generate(dtype(), {100}, n, widths, [&](int64_t t, int64_t i, int64_t j) {
        return chances.at(t, i, j).real() < 2 ? entries.at(t, i, j) : 0;
      });
      const auto entry = [&](int64_t t, int64_t i, int64_t j) {
        double diagonal = 1;
        for (int64_t k = 0; i == j && k < n; ++k) diagonal += std::abs(sparse.at(t, i, k));
        return (i == j ? diagonal : sparse.at(t, i, j)) * std::exp2(powers.at(t, i, 0).real());
      };
      ExpectOnes(Bands::Generate(dtype(), {100}, n, widths, entry), IsSingle() ? 0.02 : 1e-6);
    }
  }
}

// A GPU takes several launches for each, both in the narrow kernel and in the general one.
TEST_P(Banded, LongSystems) {
  Expect(2, 140001, {1, 1});
  Expect(1, 50000, {5, 1});
  if (IsSingle()) return;
  ExpectSingular(Neumann({3}, 70000), 1);
  Expect(Neumann({1}, 70000, /*pinned=*/true), Uniform({70000}));
}

TEST_P(Banded, ALaplacianOfOrderAMillion) {
  if (dtype() != DType::kFloat64) GTEST_SKIP() << "one type is enough, and single precision cannot solve it";
  ExpectOnes(
      Bands::Generate(dtype(), {}, 1000000, {1, 1}, [](int64_t, int64_t i, int64_t j) { return i == j ? 2 : -1; }),
      1e-4);
}

// Some have narrow bands, some are full, and some are singular.
TEST_P(Banded, RealMatricesAreJudgedAsTheDenseSolveJudgesThem) {
  const std::vector<NamedMatrix> matrices = RealMatrices(dtype(), 850);
  if (matrices.empty()) GTEST_SKIP() << "LINALGD_TEST_DATA is not set";
  for (const auto& [name, dense] : matrices) {
    if (dense.rows() != dense.cols()) continue;
    SCOPED_TRACE(name);
    const Bands a = Bands::Of(dense);
    const Tensor b = Uniform({a.order(), 2});
    const Tensor infos = Run(OperationNamed("solve"), {dense, b})[1];
    if (Matches(infos, Sample(dense).infos)) {
      Expect(a, b);
    } else {
      const Tensor band_infos = Solve(a, b)[1];
      for (int64_t t = 0; t < dense.items(); ++t) EXPECT_EQ(band_infos.Integer(t) == 0, infos.Integer(t) == 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Banded, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
