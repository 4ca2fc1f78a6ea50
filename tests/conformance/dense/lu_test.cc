// lu_factor, lu_solve and solve on finite matrices, judged by their residuals.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/tensor/error.h"
#include "tests/conformance/harness.h"
#include "tests/conformance/lapack.h"
#include "tests/conformance/matrices.h"

namespace linalg::conformance {
namespace {

struct Factors {
  Tensor lu;
  Tensor pivots;
};

Tensor Infos(const Dims& batch, int64_t info) { return Tensor::Full(DType::kInt32, batch, info); }

class Lu : public Conformance {
 protected:
  static int64_t CountFor(int64_t n) { return n <= 33 ? 19 : n <= 129 ? 3 : 1; }

  Factors ExpectFactors(const Tensor& a, int64_t info = 0) {
    const std::vector<Tensor> results = Run(OperationNamed("lu_factor"), {a});
    EXPECT_TRUE(IsFactorization(results[0], results[1], a));
    EXPECT_TRUE(Matches(results[2], Infos(a.batch(), info)));
    return {results[0], results[1]};
  }

  // For matrices conditioned well enough that rounding seldom chooses the pivot.
  Factors ExpectFactorsOfLapack(const Tensor& a, int64_t info = 0) {
    Factors factors = ExpectFactors(a, info);
    if (!IsComplex(dtype())) {
      EXPECT_TRUE(ArePivotsOfLapack(factors.pivots, a));
    }
    return factors;
  }

  // Through solve, and through lu_solve.
  void ExpectSolves(const Tensor& a, const Factors& factors, const Tensor& b, Transpose trans = Transpose::kNone) {
    const Attributes attributes = Attributes().Set("trans", trans);
    const Tensor op_a = a.After(trans);
    const auto expect_solution = [&](const std::vector<Tensor>& results) {
      EXPECT_TRUE(IsSolution(results[0], op_a, b));
      EXPECT_TRUE(Matches(results[1], Infos(JointShape(a.batch(), b.batch()), 0)));
    };
    expect_solution(Run(OperationNamed("solve"), {a, b}, attributes));
    expect_solution(Run(OperationNamed("lu_solve"), {factors.lu, factors.pivots, b}, attributes));
  }

  void ExpectSolves(const Tensor& a, const Tensor& b, Transpose trans = Transpose::kNone) {
    ExpectSolves(a, ExpectFactors(a), b, trans);
  }

  void ExpectSolvesExactly(const Tensor& a, const Tensor& b, const Tensor& x) {
    EXPECT_TRUE(Matches(Run(OperationNamed("solve"), {a, b})[0], x));
    const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
    EXPECT_TRUE(Matches(Run(OperationNamed("lu_solve"), {factors[0], factors[1], b})[0], x));
  }
};

TEST_P(Lu, Sizes) {
  for (const int64_t n : kSizes) {
    for (const Storage storage : StoragesFor(n)) {
      Use(storage);
      const Tensor a = Uniform({CountFor(n), n, n});
      const Factors factors = ExpectFactorsOfLapack(a);
      ExpectSolves(a, factors, Uniform({CountFor(n), n, 1}));
      ExpectSolves(a, factors, Uniform({CountFor(n), n, 3}));
    }
  }
}

TEST_P(Lu, EverySmallSize) {
  for (int64_t n = 1; n <= 40; ++n) ExpectSolves(Uniform({35, n, n}), Uniform({35, n, 1}));
}

TEST_P(Lu, LargeSizes) {
  const Tensor pair = Uniform({2, 513, 513});
  ExpectSolves(pair, ExpectFactorsOfLapack(pair), Uniform({513, 2}));

  // Multiplying these factors out would take seconds, so they are judged by what they solve.
  Use(Storage::kColumnMajor);
  const Tensor a = Uniform({1100, 1100});
  const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
  for (const Transpose trans : {Transpose::kNone, Transpose::kConjugateTranspose}) {
    ExpectSolves(a, {factors[0], factors[1]}, Uniform({1100, 2}), trans);
  }
}

// On a GPU, there are enough for each to get one block. Factors are judged by what they solve.
TEST_P(Lu, BatchesOfLargeMatrices) {
  for (const int64_t n : {300, 448, 512, 545}) {
    const Tensor a = Uniform({GetParam().device == Device::kGpu ? n / 25 : 2, n, n});
    const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
    ExpectSolves(a, {factors[0], factors[1]}, Uniform({n, 1}), random().Pick(kTransposes));
  }
}

// On a GPU, there are too many to be in the cache, or for all their rows to be in registers.
TEST_P(Lu, BatchesOfLargeRectangles) {
  const int64_t count = GetParam().device == Device::kGpu ? 61 : 2;
  for (const Dims& shape : {Dims{1100, 301}, Dims{301, 1100}}) {
    const Tensor last = Uniform(shape);
    Tensor a = Uniform(shape).WithBatch({count});
    a.SetItem(count - 1, last);
    const std::vector<Tensor> results = Run(OperationNamed("lu_factor"), {a});
    const Tensor pivots = results[1].Reshaped({count, 301, 1}).Item(count - 1).Reshaped({301});
    EXPECT_TRUE(IsFactorization(results[0].Item(count - 1), pivots, last));
    EXPECT_TRUE(Matches(results[0].Item(count - 2), results[0].Item(0)));
    EXPECT_TRUE(Matches(results[2], Infos({count}, 0)));
  }
}

// More swaps than a kernel holds at once.
TEST_P(Lu, LongListOfSwaps) {
  constexpr int64_t kN = 1100;
  const Tensor b = Uniform({kN, 2});
  const Tensor pivots = random().Integers({kN}, 1, kN);
  std::vector<int> list(kN);
  for (int64_t k = 0; k < kN; ++k) list[k] = pivots.Integer(k);
  const Operands operands = {Tensor::Diagonal(dtype(), {2, kN, kN}, 1), pivots, b};
  for (const Transpose trans : {Transpose::kNone, Transpose::kTranspose}) {
    EXPECT_TRUE(Matches(Run(OperationNamed("lu_solve"), operands, Attributes().Set("trans", trans))[0],
                        LapackLaswp(b, 1, kN, list, trans == Transpose::kNone ? 1 : -1).WithBatch({2})));
  }
}

TEST_P(Lu, BatchCounts) {
  for (const int64_t count : kBatchCounts) {
    for (const int64_t n : {1, 2, 4, 7, 16, 17, 33}) ExpectSolves(Uniform({count, n, n}), Uniform({count, n, 1}));
  }
  for (const int64_t count : {1, 2, 5, 9, 17}) ExpectSolves(Uniform({count, 70, 70}), Uniform({count, 70, 2}));
  ExpectSolves(Uniform({3001, 12, 12}), Uniform({3001, 12, 2}));  // Enough work for several threads.
}

TEST_P(Lu, RightHandSidesAndTransposes) {
  for (const int64_t n : kFewSizes) {
    const int64_t count = std::min<int64_t>(CountFor(n), 9);
    const Tensor a = Uniform({count, n, n});
    const Factors factors = ExpectFactors(a);
    for (const Transpose trans : kTransposes) {
      ExpectSolves(a, factors, Uniform({n}), trans);
      for (const int64_t columns : {0, 1, 2, 4, 5, 8, 9, 16, 17, 32, 33}) {
        Use(random().Pick(kStorages));
        ExpectSolves(a, factors, Uniform({count, n, columns}), trans);
      }
    }
  }
}

TEST_P(Lu, RectangularFactors) {
  for (const int64_t m : kSizes) {
    for (const int64_t n : {int64_t{0}, int64_t{1}, m + 1, random().Pick(kFewSizes)}) {
      Use(random().Pick(kStorages));
      const int64_t count = CountFor(std::max(m, n));
      ExpectFactorsOfLapack(Uniform({count, m, n}));
      ExpectFactorsOfLapack(Uniform({count, n, m}));
    }
  }
  for (const Dims& shape :
       {Dims{1100, 70}, Dims{70, 1100}, Dims{1024, 70}, Dims{70, 1024}, Dims{3, 1025, 33}, Dims{9000, 40},
        Dims{kPastGridLimit, 32}, Dims{kPastGridLimit, 2}, Dims{2, kPastGridLimit}}) {
    ExpectFactorsOfLapack(Uniform(shape));
  }
}

TEST_P(Lu, BroadcastAndScatteredOperands) {
  for (int round = 0; round < 100; ++round) {
    Use(round % 3 == 0 ? Storage::kRowMajor : Storage::kScattered);
    const Dims batch = random().Batch();
    const int64_t n = random().Between(1, round % 4 == 0 ? 48 : 12);
    const Tensor a = Uniform(Join(random().Narrowed(batch), {n, n}));
    const Tensor b = Uniform(random().OneIn(5) ? Dims{n} : Join(random().Narrowed(batch), {n, random().Between(1, 4)}));
    ExpectSolves(random().WithRepeats(a, a.batch().size()), random().WithRepeats(b, b.shape.size()),
                 random().Pick(kTransposes));
  }
}

TEST_P(Lu, LeavesItsOperandsUnchanged) {
  UseResidentOperands();
  for (const Storage storage : kStorages) {
    Use(storage);
    for (const int64_t n : kFewSizes) {
      ExpectSolves(Uniform({CountFor(n), n, n}), Uniform({CountFor(n), n, 1}));
      ExpectSolves(Uniform({n, n}), Uniform({n, 2}), Transpose::kConjugateTranspose);
    }
  }
}

TEST_P(Lu, IllConditionedMatrices) {
  const double epsilon = Limits::Of(dtype()).epsilon;
  for (const int64_t n : kFewSizes) {
    for (const double condition : {2.0, std::sqrt(0.1 / epsilon), 0.1 / epsilon}) {
      Tensor a = Full({CountFor(n), n, n}, 0);
      for (int64_t t = 0; t < a.items(); ++t) a.SetItem(t, WithCondition(random(), dtype(), n, condition));
      ExpectSolves(a, Uniform({n, 1}), random().Pick(kTransposes));
    }
  }
}

// The inverses of these triangles are large, while the solutions, all ones, are not. A substitution that multiplies by
// inverted blocks then leaves a large residual, which the large solution of a random b would hide.
TEST_P(Lu, SmallSolutionsOfIllConditionedTriangles) {
  constexpr int64_t kBlock = 32;
  for (const int64_t n : {16, 32, 33, 64, 130, 300}) {
    for (const bool upper : {false, true}) {
      const Tensor entries = Uniform({n, n});
      const Tensor a = Tensor::Generate(dtype(), {n, n}, [&](int64_t, int64_t i, int64_t j) {
        if (i == j) return 1.0;
        return (i < j) == upper && i / kBlock == j / kBlock ? -std::abs(entries.at(0, i, j).real()) : 0.0;
      });
      for (const Transpose trans : {Transpose::kNone, Transpose::kTranspose}) {
        const Tensor op_a = a.After(trans);
        const Tensor b = Tensor::Generate(dtype(), {n, 1}, [&](int64_t, int64_t i, int64_t) {
          return std::accumulate(op_a.values.begin() + i * n, op_a.values.begin() + (i + 1) * n, Scalar(0));
        });
        for (const int64_t count : {1, 3}) {
          const Tensor batch = a.WithBatch({count});
          const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {batch});
          for (const int64_t columns : {1, 40}) {
            ExpectSolves(batch, {factors[0], factors[1]}, b.BroadcastTo({n, columns}), trans);
          }
        }
      }
    }
  }
}

TEST_P(Lu, MatricesNearUnderflowAndOverflow) {
  const double small = Limits::Of(dtype()).min_normal / Limits::Of(dtype()).epsilon / 4;
  for (const int64_t n : kFewSizes) {
    for (const double scale : {small, 1 / small}) {
      for (const int64_t count : {int64_t{1}, CountFor(n)}) {
        const Tensor a = Uniform({count, n, n}).Scaled(scale);
        const Factors factors = ExpectFactorsOfLapack(a);
        ExpectSolves(a, factors, Uniform({count, n, 1}).Scaled(scale));
        ExpectSolves(a, factors, Uniform({count, n, 3}).Scaled(scale), Transpose::kConjugateTranspose);
      }
    }
  }
}

TEST_P(Lu, DiagonalAndTriangularMatrices) {
  for (const int64_t n : kFewSizes) {
    const Tensor entries = Uniform({3, n, n});
    const Tensor a = Tensor::Generate(dtype(), entries.shape, [&](int64_t t, int64_t i, int64_t j) {
      if (i == j) return entries.at(t, i, j) + 2.0;
      return t == (i < j ? 1 : 2) ? entries.at(t, i, j) : 0.0;
    });
    ExpectSolves(a, ExpectFactorsOfLapack(a), Uniform({n, 2}));
  }
}

TEST_P(Lu, ZeroedColumnsAreReportedAndTheFactorizationGoesOn) {
  for (const int64_t n : kFewSizes) {
    for (const Range zeroed : {Range{0, 1}, {n - 1, n}, {n / 2, n / 2 + 1}, {n / 2, n}, {0, n}}) {
      const auto with_zeros = [&](const Dims& shape) {
        const Tensor entries = Uniform(shape);
        return Tensor::Generate(dtype(), shape, [&](int64_t t, int64_t i, int64_t j) {
          return j >= zeroed.begin && j < zeroed.end ? 0.0 : entries.at(t, i, j);
        });
      };
      Use(random().Pick(kStorages));
      const int64_t info = zeroed.begin + 1;
      ExpectFactorsOfLapack(with_zeros({n + 3, n}), info);
      ExpectFactorsOfLapack(with_zeros({2, n, n + 3}), info);

      const Tensor a = with_zeros({CountFor(n), n, n});
      const Factors factors = ExpectFactorsOfLapack(a, info);
      const Tensor b = Uniform({CountFor(n), n, 2});
      for (const std::vector<Tensor>& results :
           {Run(OperationNamed("solve"), {a, b}), Run(OperationNamed("lu_solve"), {factors.lu, factors.pivots, b})}) {
        EXPECT_TRUE(Matches(results[0], Full(b.shape, {kNan, kNan})));
        EXPECT_TRUE(Matches(results[1], Infos(a.batch(), info)));
      }
    }
  }
}

// The second column ties between row 2 and the first row, which by then has moved below it.
TEST_P(Lu, FirstLargestEntryWinsATie) {
  for (const int64_t n : kFewSizes) {
    if (n < 4) continue;
    Tensor a = Uniform({n, n}).Scaled(0.25);
    for (int64_t i = 0; i < n; ++i) a.at(0, i, 0) = 0;
    a.at(0, n - 1, 0) = 1;
    a.at(0, 0, 1) = 1;
    a.at(0, 2, 1) = -1;
    for (const int64_t count : {int64_t{1}, CountFor(n)}) {
      const Tensor pivots = ExpectFactors(a.WithBatch({count})).pivots;
      EXPECT_EQ(pivots.Integer((count - 1) * n), n);
      EXPECT_EQ(pivots.Integer((count - 1) * n + 1), 3);
    }
  }
}

TEST_P(Lu, TieBetweenDistantRows) {
  for (const int64_t first : {0, 127, 128, 4100, 8300}) {
    Tensor a = Uniform({9000, 32}).Scaled(0.25);
    for (const int64_t row : {first, first + 130, int64_t{8999}}) a.at(0, row, 0) = row == first ? -1 : 1;
    EXPECT_EQ(ExpectFactors(a).pivots.Integer(0), first + 1);
  }
}

TEST_P(Lu, LastBitChoosesThePivot) {
  for (const int64_t n : kFewSizes) {
    for (const int64_t winner : {int64_t{0}, n / 2, n - 1}) {
      Tensor a = Uniform({n, n});
      for (int64_t i = 0; i < n; ++i) a.at(0, i, 0) = i == winner ? -1 - Limits::Of(dtype()).epsilon : 1;
      EXPECT_EQ(ExpectFactors(a.WithBatch({CountFor(n)})).pivots.Integer(0), winner + 1);
    }
  }
}

// Factors from elsewhere may swap a row with one above it, which getrf never does.
TEST_P(Lu, AnyPivotInRangeIsASwap) {
  for (const int64_t n : kFewSizes) {
    const Tensor b = Uniform({n, 2});
    const Tensor pivots = random().Integers({n}, 1, n);
    std::vector<int> list(n);
    for (int64_t k = 0; k < n; ++k) list[k] = pivots.Integer(k);
    for (const Transpose trans : kTransposes) {
      const Tensor expected = LapackLaswp(b, 1, n, list, trans == Transpose::kNone ? 1 : -1);
      for (const Dims& batch : {Dims{}, Dims{CountFor(n)}}) {
        const Operands operands = {Tensor::Diagonal(dtype(), Join(batch, {n, n}), 1), pivots, b};
        EXPECT_TRUE(Matches(Run(OperationNamed("lu_solve"), operands, Attributes().Set("trans", trans))[0],
                            expected.WithBatch(batch)));
      }
    }
  }
}

TEST_P(Lu, RefusesPivotsOutOfRange) {
  for (const bool resident : {false, true}) {
    if (resident) UseResidentOperands();
    for (const int64_t n : kFewSizes) {
      const Tensor lu = Tensor::Diagonal(dtype(), {n, n}, 1);
      for (const int64_t count : {1, 67}) {
        const Tensor b = Full({count, n, 1}, 1);
        const Tensor good =
            Tensor::Generate(DType::kInt32, {count, n}, [](int64_t, int64_t, int64_t k) { return k + 1; });
        for (const int64_t bad : {int64_t{0}, n + 1, int64_t{-1}, int64_t{INT32_MAX}, int64_t{INT32_MIN}}) {
          Use(random().Pick(kStorages));
          Tensor pivots = good;
          (bad > 0 ? pivots.values.back() : pivots.values.front()) = bad;
          const absl::Status status = TryRun(OperationNamed("lu_solve"), {lu, pivots, b}).status();
          EXPECT_TRUE(absl::IsInvalidArgument(status) && HasReason(status, Reason::kIndexOutOfRange))
              << bad << ": " << status;
        }
        EXPECT_TRUE(Matches(Run(OperationNamed("lu_solve"), {lu, good, b})[0], b));
      }
    }
  }
}

TEST_P(Lu, TwoAxesOfBAreOneMatrixEvenWhenTheBatchHasNItems) {
  ExpectSolvesExactly(Of({2, 2, 2}, {1, 0, 0, 1, 2, 0, 0, 2}), Of({2, 2}, {2, 4, 6, 8}),
                      Of({2, 2, 2}, {2, 4, 6, 8, 1, 2, 3, 4}));
  for (const int64_t n : {1, 3, 8, 17, 33}) ExpectSolves(Uniform({n, n, n}), Uniform({n, n}));
}

TEST_P(Lu, OneMatrixAgainstABatchOfRightHandSides) {
  ExpectSolvesExactly(Of({1, 2, 2}, {0, 2, 4, 0}), Of({2, 1}, {2, 8}).WithBatch({3}),
                      Of({2, 1}, {2, 1}).WithBatch({3}));
  for (const int64_t n : kFewSizes) {
    for (const Transpose trans : kTransposes) {
      ExpectSolves(Uniform({1, n, n}), Uniform({19, n, 1}), trans);
      ExpectSolves(Uniform({n, n}), Uniform({3, n, 2}), trans);
    }
  }
}

TEST_P(Lu, OneSmallMatrixAgainstVeryManyRightHandSides) {
  constexpr int64_t kMany = 100003;  // A prime, so that some are left over however they are grouped.
  for (const Storage storage : {Storage::kRowMajor, Storage::kColumnMajor}) {
    Use(storage);
    ExpectSolves(Uniform({3, 3}), Uniform({kMany, 3, 1}), random().Pick(kTransposes));
    ExpectSolves(Uniform({5, 5}), Uniform({5, kMany}), random().Pick(kTransposes));
  }
}

TEST_P(Lu, BatchPastTheGridLimit) {
  const auto columns = [](Scalar (*entry)(double t, int64_t i)) {
    return Tensor::Generate(dtype(), {kPastGridLimit, 2, 1},
                            [&](int64_t t, int64_t i, int64_t) { return entry(t, i); });
  };
  const Tensor a = Of({2, 2}, {0, 2, 4, 0}).WithBatch({kPastGridLimit});
  const Tensor b = columns([](double t, int64_t i) -> Scalar { return i == 0 ? 2 * t : 4; });
  const Tensor x = columns([](double t, int64_t i) -> Scalar { return i == 0 ? 1 : t; });
  for (int repeat = 0; repeat < 2; ++repeat) ExpectSolvesExactly(a, b, x);
  ExpectSolves(Uniform({kPastGridLimit, 3, 3}), Uniform({3, 2}));
  ExpectFactors(Uniform({kPastGridLimit, 3, 2}));
}

TEST_P(Lu, ManyRightHandSides) {
  for (const Dims& shape :
       {Dims{2, 3, 1025}, {2, 32, 1025}, {2, 33, 1025}, {130, 1025}, {2, 3, kPastGridLimit}, {33, kPastGridLimit}}) {
    Tensor b = Full(shape, 0);
    for (size_t i = 0; i < b.values.size(); ++i) b.values[i] = i;
    ExpectSolvesExactly(Tensor::Diagonal(dtype(), Join(b.batch(), {b.rows(), b.rows()}), 2), b, b.Scaled(0.5));
  }
  for (const int64_t n : {3, 32, 70}) ExpectSolves(Uniform({2, n, n}), Uniform({2, n, 1025}));
}

INSTANTIATE_TEST_SUITE_P(, Lu, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
