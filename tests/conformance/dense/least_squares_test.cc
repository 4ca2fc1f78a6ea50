// least_squares.
#include <cmath>

#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {
namespace {

Shapes Fit(int64_t count, int64_t m, int64_t n, int64_t columns) { return {{count, m, n}, {count, m, columns}}; }

// The same problems with more rows.
std::vector<Shapes> Taller(std::vector<Shapes> list, int64_t extra) {
  for (Shapes& shapes : list) {
    shapes.a.end()[-2] += extra;
    shapes.b.end()[shapes.b.size() == 1 ? -1 : -2] += extra;
  }
  return list;
}

// The same problems with more unknowns.
std::vector<Shapes> Wider(std::vector<Shapes> list, int64_t extra) {
  for (Shapes& shapes : list) shapes.a.back() += extra;
  return list;
}

// Rows and columns: some that fit a GPU's shared memory, a thin one that does not, and one of several panels.
constexpr std::array<std::array<int64_t, 2>, 6> kFaultSizes = {
    {{1, 1}, {3, 2}, {9, 7}, {24, 17}, {2500, 3}, {100, 66}}};

class LeastSquares : public SolverConformance {
 protected:
  Tensor FullRank(const Dims& shape) {
    const int64_t m = shape.end()[-2];
    if (m >= shape.back()) return WellConditioned(random(), dtype(), shape);
    return FullRank(Join({shape.begin(), shape.end() - 2}, {shape.back(), m})).After(Transpose::kTranspose);
  }

  void Expect(const Sample& sample, const Tensor& b, const Attributes& attributes = {}) {
    const std::vector<Tensor> results = Run(OperationNamed("least_squares"), {sample.a, b}, attributes);
    const Verdicts verdicts(sample, b.batch(), results[1]);
    const Tensor x = verdicts.SoundSolutions(results[0], sample.a.cols(), b);
    EXPECT_TRUE(IsLeastSquaresSolution(x, verdicts.Sound(sample.a), verdicts.Sound(b)));
  }

  void Expect(const std::vector<Shapes>& list) {
    ForEach(list, [&](const Shapes& shapes) {
      const Tensor a = FullRank(shapes.a);
      Expect(a, Uniform(shapes.b));
    });
  }

  void ExpectFaults(int64_t m, int64_t n, int64_t columns, const std::vector<Fault>& faults) {
    Use(random().Pick(kStorages));
    const Sample sample = WithFaults([&](const Dims& shape) { return FullRank(shape); }, m, n, faults);
    Expect(sample, Uniform({m, columns}));
  }

  static Sample Deficient(const Tensor& a, int64_t info) {
    Sample sample = a;
    sample.infos = Tensor::Full(DType::kInt32, a.batch(), info);
    return sample;
  }

  static bool IsSingle() { return RealDTypeOf(dtype()) == DType::kFloat32; }
};

TEST_P(LeastSquares, EveryKernelBriefly) {
  Expect({Fit(9, 3, 2, 1), Fit(9, 8, 8, 2), Fit(5, 24, 16, 1), Fit(3, 32, 32, 1), Fit(3, 100, 5, 3), Fit(2, 5000, 3, 1),
          Fit(2, 300, 40, 2), Fit(2, 9, 4, 700), Fit(1, 260, 257, 1), Fit(1, 520, 33, 1)});
  Expect(std::vector<Shapes>{{{300, 40}, {3, 300, 1}}});
  ExpectFaults(9, 3, 1, ZeroColumnFaults(3));
  ExpectFaults(2500, 3, 1, ZeroColumnFaults(3));
}

TEST_P(LeastSquares, KnownLine) {
  const Tensor a = Of({3, 2}, {1, 0, 1, 1, 1, 2});
  EXPECT_TRUE(Matches(Run(OperationNamed("least_squares"), {a, Of({3}, {6, 0, 0})})[0], Of({2}, {5, -3}), 16));
}

TEST_P(LeastSquares, EverySmallOrder) {
  Expect(EverySmallOrder());
  Expect(Taller(EverySmallOrder(), 7));
}

TEST_P(LeastSquares, LargeAndTall) {
  Expect(LargeOrders(130));
  Expect({Fit(3, 5000, 3, 2), Fit(1, 70001, 2, 1), Fit(3, 300, 40, 5), Fit(2, 200, 130, 1), Fit(1, 1500, 33, 40),
          Fit(1, 400, 257, 4), Fit(2, 310, 300, 1), Fit(19, 64, 16, 1), Fit(5, 257, 1, 1)});
}

// A GPU cuts their inner products into the fewest pieces, into more, and into none for want of room.
TEST_P(LeastSquares, OneProblemAlone) { Expect({Fit(1, 601, 260, 1), Fit(1, 70001, 2, 31), Fit(1, 512, 2, 8300)}); }

// From what fits a GPU's shared memory in any type, to what does in none.
TEST_P(LeastSquares, RowsEitherSideOfSharedMemory) {
  for (const int64_t m : {127, 128, 129, 256, 257, 512, 513, 1025}) Expect({Fit(3, m, 10, 2)});
}

TEST_P(LeastSquares, Batches) { Expect(Taller(Batches(), 1)); }
TEST_P(LeastSquares, RightHandSides) { Expect(Taller(RightHandSides(), 3)); }

TEST_P(LeastSquares, Broadcasts) {
  Expect(Taller(Broadcasts(), 2));
  Expect(std::vector<Shapes>{{{300, 40}, {7, 300, 1}},
                             {{300, 40}, {3, 300, 5}},
                             {{300, 40}, {10, 300, 3}},
                             {{2500, 3}, {5, 2500, 2}},
                             {{3, 300, 40}, {300}}});
  for (const int64_t columns : {0, 1, 3}) Expect(std::vector<Shapes>{{{20, 12}, {70, 20, columns}}});
  for (const int64_t m : {20, 1000}) {
    Tensor a = FullRank({m, 12});
    for (int64_t i = 0; i < m; ++i) a.at(0, i, 4) = 0;
    for (const int64_t columns : {0, 2}) Expect(Deficient(a, 5), Uniform({7, m, columns}));
  }
}

TEST_P(LeastSquares, NoRows) { Expect({Fit(3, 0, 0, 2)}); }

TEST_P(LeastSquares, EveryStorageOfResidentOperands) {
  UseResidentOperands();
  for (const Shapes& shapes : {Fit(19, 5, 3, 2), Fit(3, 33, 20, 1), Fit(2, 2500, 3, 2), Fit(2, 200, 40, 5)}) {
    const Tensor a = FullRank(shapes.a);
    for (const Storage storage : kStorages) {
      Use(storage);
      Expect(a, Uniform(shapes.b));
    }
  }
}

// The normal equations would lose every digit here.
TEST_P(LeastSquares, IllConditionedSystemsThatHaveASolution) {
  for (const int64_t n : {2, 9, 32, 70}) {
    const Tensor square = WithCondition(random(), dtype(), n, 1e-3 / Limits::Of(dtype()).epsilon);
    const Tensor a = square.WithBatch({2}).Reshaped({1, 2 * n, n});
    const Tensor b = Multiplied(a, Uniform({1, n, 2}));
    const std::vector<Tensor> results = Run(OperationNamed("least_squares"), {a, b});
    EXPECT_TRUE(IsConsistentSolution(results[0], a, b));
    EXPECT_EQ(results[1].Integer(0), 0);
  }
}

TEST_P(LeastSquares, ZeroColumnsAndEntriesNotFinite) {
  for (const auto [m, n] : kFaultSizes) {
    ExpectFaults(m, n, 1, ZeroColumnFaults(n));
    ExpectFaults(m, n, 2, NotFiniteFaults(dtype(), m, n, /*anywhere=*/true));
  }
  for (const int64_t m : {9, 2500}) ExpectFaults(m, 3, 0, ZeroColumnFaults(3));
  ExpectFaults(260, 257, 0, {{201, [](Tensor& a) {
                                for (int64_t i = 0; i < a.rows(); ++i) a.at(0, i, 200) = 0;
                              }}});
}

TEST_P(LeastSquares, DuplicateColumns) {
  for (const auto [m, n] : kFaultSizes) {
    std::vector<Fault> faults;
    for (const int64_t k : FaultPositions(n)) {
      if (k == 0) continue;
      faults.push_back({static_cast<int32_t>(k + 1), [k](Tensor& a) {
                          for (int64_t i = 0; i < a.rows(); ++i) a.at(0, i, k) = a.at(0, i, k / 2) * -4.0;
                        }});
    }
    ExpectFaults(m, n, 1, faults);
  }
}

// Sums of equal terms round the same way again and again.
TEST_P(LeastSquares, ConstantColumns) {
  Expect(Deficient(Full({70001, 2}, 0.1), 2), Full({70001}, 1));
  for (const auto& [count, m, n] : std::vector<std::array<int64_t, 3>>{
           {40, 800, 2}, {40, 3400, 2}, {4, 70001, 2}, {2, 20000, 34}, {1, 20001, 34}}) {
    Tensor a = Uniform({count, m, n});
    for (int64_t t = 0; t < count; ++t) {
      const Scalar constant = a.at(t, 0, n - 1);
      for (int64_t i = 0; i < m; ++i) {
        a.at(t, i, 0) = 1;
        a.at(t, i, n - 1) = constant;
      }
    }
    Expect(Deficient(a, n), Full({m}, 1));
  }
}

TEST_P(LeastSquares, ProductsOfLowerRank) {
  for (const auto& [count, m, n, rank] : std::vector<std::array<int64_t, 4>>{
           {300, 4, 3, 2}, {300, 8, 8, 7}, {100, 24, 16, 15}, {30, 32, 32, 20}, {5, 2500, 4, 3}, {5, 100, 66, 65}}) {
    const Tensor left = Uniform({count, m, rank});
    const Tensor a = Multiplied(left, Uniform({count, rank, n}));
    const std::vector<Tensor> results = Run(OperationNamed("least_squares"), {a, Uniform({m})});
    EXPECT_TRUE(Matches(results[0], Full({count, n}, {kNan, kNan})));
    for (int64_t t = 0; t < count; ++t) {
      EXPECT_GE(results[1].Integer(t), rank) << t;  // By chance, so many may be nearly dependent already.
      EXPECT_LE(results[1].Integer(t), n) << t;
    }
  }
}

// It is its own R, and no diagonal entry gives it away.
TEST_P(LeastSquares, KahansMatrix) {
  const auto kahan = [](int64_t m, int64_t n, double cosine) {
    return Tensor::Generate(dtype(), {m, n}, [&](int64_t, int64_t i, int64_t j) {
      return i > j ? 0 : std::pow(1 - cosine * cosine, i / 2.0) * (i == j ? 1 : -cosine);
    });
  };
  Expect(Deficient(kahan(32, 32, IsSingle() ? 0.6 : 0.85), 32), Uniform({32}));
  Expect(Deficient(kahan(100, 80, IsSingle() ? 0.3 : 0.5), 80), Uniform({100}));
  Expect(kahan(8, 8, 0.5), Uniform({8}));
}

TEST_P(LeastSquares, Tolerance) {
  for (const auto [m, n] : kFaultSizes) {
    if (n == 1) continue;
    const auto at_angle = [m = m, n = n](double angle) {
      Tensor a = Tensor::Diagonal(dtype(), {m, n}, 1);
      a.at(0, 0, n - 1) = 1;
      a.at(0, n - 1, n - 1) = angle;
      return a;
    };
    const auto with = [](double tolerance) { return Attributes().Set("tolerance", tolerance); };
    const double usual = 4 * std::sqrt(m) * Limits::Of(dtype()).epsilon;
    const Tensor b = Uniform({m});
    Expect(Deficient(at_angle(0x1p-10), n), b, with(0x1p-9));
    Expect(at_angle(0x1p-10), b, with(0x1p-11));
    Expect(Deficient(at_angle(Round(dtype(), usual / 2).real()), n), b);
    Expect(at_angle(Round(dtype(), usual * 2).real()), b);
    Expect(at_angle(Limits::Of(dtype()).epsilon), b, with(0));
    Expect(Deficient(at_angle(0), n), b, with(0));
  }
}

TEST_P(LeastSquares, ColumnsInVeryDifferentUnits) {
  const std::array units = {FarScales(dtype())[0], 1.0, FarScales(dtype())[1]};
  for (const auto [m, n] : kFaultSizes) {
    const Tensor plain = FullRank({3, m, n});
    const Tensor a = Tensor::Generate(dtype(), plain.shape, [&](int64_t t, int64_t i, int64_t j) {
      return plain.at(t, i, j) * units[(t + j) % units.size()];
    });
    Expect(a, Uniform({m, 2}));
    const Tensor b = Uniform({m, 3});
    Expect(plain,
           Tensor::Generate(dtype(), b.shape, [&](int64_t, int64_t i, int64_t j) { return b.at(0, i, j) * units[j]; }));
  }
}

TEST_P(LeastSquares, SubnormalAndHugeScales) {
  for (const auto [m, n] : kFaultSizes) {
    const Tensor ones = Full({3, n, 1}, 1);
    for (const double scale : ExtremeScales(dtype())) {
      const Tensor a = Tridiagonal(dtype(), {3, m, n}, scale, 2 * scale, 0);
      EXPECT_TRUE(Matches(Run(OperationNamed("least_squares"), {a, Multiplied(a, ones)})[0], ones, 128));
    }
  }
}

TEST_P(LeastSquares, NanInBLeavesInfoZero) {
  for (const auto [m, n] : kFaultSizes) {
    const Tensor a = FullRank({3, m, n});
    Tensor b = Uniform({3, m, 1});
    b.at(1, m - 1, 0) = kNan;
    const std::vector<Tensor> results = Run(OperationNamed("least_squares"), {a, b});
    EXPECT_TRUE(Matches(results[1], Sample(a).infos));
    EXPECT_TRUE(std::isnan(results[0].at(1, 0, 0).real()));
    EXPECT_TRUE(IsLeastSquaresSolution(results[0].Item(2), a.Item(2), b.Item(2)));
  }
}

TEST_P(LeastSquares, WideMatricesGetTheShortestSolution) {
  const Tensor x = Run(OperationNamed("least_squares"), {Of({1, 3}, {1, 2, 2}), Of({1}, {9})})[0];
  EXPECT_TRUE(Matches(x, Of({3}, {1, 2, 2}), 16));
  for (int64_t m = 1; m <= 33; ++m) Expect({Fit(m <= 8 ? 35 : 3, m, m + 1 + m % 5, 1 + m % 3)});
  Expect(
      {Fit(3, 3, 2500, 2), Fit(2, 40, 300, 5), Fit(2, 65, 66, 1), Fit(3, 4, 9, 129), Fit(3, 4, 9, 0), Fit(0, 4, 9, 1)});
}

TEST_P(LeastSquares, WideBroadcastsAndLargeOrders) {
  Expect(Wider(Broadcasts(), 2));
  Expect(Wider(LargeOrders(130), 9));
}

TEST_P(LeastSquares, WideWithNoRowsGivesZeros) {
  EXPECT_TRUE(
      Matches(Run(OperationNamed("least_squares"), {Full({3, 0, 4}, 0), Full({3, 0, 2}, 0)})[0], Full({3, 4, 2}, 0)));
}

TEST_P(LeastSquares, WideWithDependentRowsAndEntriesNotFinite) {
  for (const auto [n, m] : kFaultSizes) {
    if (m == n) continue;
    std::vector<Fault> faults = NotFiniteFaults(dtype(), n, m, /*anywhere=*/true);
    for (Fault& fault : ZeroColumnFaults(m)) faults.push_back(std::move(fault));
    faults.push_back({static_cast<int32_t>(m), [](Tensor& a) {
                        for (int64_t i = 0; i < a.rows(); ++i) a.at(0, i, a.cols() - 1) = a.at(0, i, 0) * -4.0;
                      }});
    Sample sample = WithFaults([&](const Dims& shape) { return FullRank(shape); }, n, m, faults);
    sample.a = sample.a.After(Transpose::kTranspose);
    for (const int64_t columns : {0, 2}) Expect(sample, Uniform({m, columns}));
  }
}

// Scaling an equation changes no solution.
TEST_P(LeastSquares, WideWithRowsInVeryDifferentUnits) {
  const std::array units = {FarScales(dtype())[0], 1.0, FarScales(dtype())[1]};
  const auto in_units = [&](const Tensor& plain) {
    return Tensor::Generate(dtype(), plain.shape, [&](int64_t t, int64_t i, int64_t j) {
      return plain.at(t, i, j) * units[(t + i) % units.size()];
    });
  };
  for (const auto [n, m] : kFaultSizes) {
    const Tensor a = FullRank({3, m, n + 1});
    const Tensor b = Uniform({3, m, 2});
    EXPECT_TRUE(IsLeastSquaresSolution(Run(OperationNamed("least_squares"), {in_units(a), in_units(b)})[0], a, b));
  }
}

INSTANTIATE_TEST_SUITE_P(, LeastSquares, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
