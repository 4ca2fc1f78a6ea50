// Matrices that are singular to working precision, and those that only look it because of their scaling.
#include <algorithm>
#include <cmath>

#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {
namespace {

constexpr auto kOrders = std::to_array<int64_t>({3, 4, 7, 12, 16, 23, 32, 33, 64, 65, 130});

class Conditioning : public SolverConformance {
 protected:
  static bool IsSingle() { return RealDTypeOf(dtype()) == DType::kFloat32; }
  static int64_t CountFor(int64_t n) { return n <= 33 ? 100 : n <= 65 ? 20 : 4; }

  // Of rank n - 1 but for rounding.
  Tensor Deficient(int64_t count, int64_t n) {
    return Multiplied(Uniform({count, n, n - 1}), Uniform({count, n - 1, n}));
  }

  Tensor Semidefinite(int64_t count, int64_t n) {
    const Tensor factor = Uniform({count, n, n - 1});
    return Multiplied(factor, factor.After(Transpose::kConjugateTranspose));
  }

  // Small integers, about three to a row, and a dominant diagonal.
  Tensor SparseDominant(int64_t count, int64_t n) {
    const Tensor entries = random().Integers({count, n, n}, -3, 3);
    const Tensor chances = random().Integers({count, n, n}, 0, n);
    const auto entry = [&](int64_t t, int64_t i, int64_t j) {
      return chances.at(t, i, j).real() < 3 ? entries.at(t, i, j).real() : 0;
    };
    return Tensor::Generate(dtype(), entries.shape, [&](int64_t t, int64_t i, int64_t j) {
      double diagonal = 1;
      for (int64_t k = 0; i == j && k < n; ++k) diagonal += std::abs(entry(t, i, k));
      return i == j ? diagonal : entry(t, i, j);
    });
  }

  // With rows and columns scaled by up to 1e60 each way, or 1e8 in single precision.
  Tensor Scaled(const Tensor& a, bool hermitian = false) {
    const int64_t most = IsSingle() ? 26 : 199;
    const Tensor rows = random().Integers({a.items(), a.rows(), 1}, -most, most);
    const Tensor columns = hermitian ? rows : random().Integers({a.items(), a.rows(), 1}, -most, most);
    return Tensor::Generate(dtype(), a.shape, [&](int64_t t, int64_t i, int64_t j) {
      return a.at(t, i, j) * std::exp2(rows.at(t, i, 0).real() + columns.at(t, j, 0).real());
    });
  }

  // The results of each operation that solves with `a`, or inverts it.
  std::vector<std::vector<Tensor>> General(const Tensor& a, const Tensor& b) {
    Use(random().Pick(kStorages));
    const auto attributes = Attributes().Set("trans", random().Pick(kTransposes));
    const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
    return {Run(OperationNamed("solve"), {a, b}, attributes),
            Run(OperationNamed("solve_with_report"), {a, b}, attributes), Run(OperationNamed("inverse"), {a}),
            Run(OperationNamed("lu_solve"), {factors[0], factors[1], b}, attributes)};
  }

  std::vector<std::vector<Tensor>> Positive(const Tensor& a, const Tensor& b) {
    Use(random().Pick(kStorages));
    const Triangle triangle = random().Pick(kTriangles);
    const Tensor stored = StoredHermitian(a, triangle);
    const auto attributes = Attributes().Set("triangle", triangle);
    const Tensor factor = Run(OperationNamed("cholesky"), {stored}, attributes)[0];
    return {Run(OperationNamed("positive_solve"), {stored, b}, attributes),
            Run(OperationNamed("positive_solve_with_report"), {stored, b}, attributes),
            Run(OperationNamed("cholesky_solve"), {factor, b}, attributes)};
  }

  void ExpectScaledRowsAreSolved(int64_t count, int64_t n) {
    const double most_error = IsSingle() ? 0.02 : 1e-6;
    Use(random().Pick(kStorages));
    const Tensor dominant = SparseDominant(count, n);
    const Tensor powers = random().Integers({dominant.items(), n, 1}, IsSingle() ? -26 : -199, IsSingle() ? 26 : 199);
    const auto with_scaled_rows = [&](const Tensor& m) {
      return Tensor::Generate(dtype(), m.shape, [&](int64_t t, int64_t i, int64_t j) {
        return m.at(t, i, j) * std::exp2(powers.at(t, i, 0).real());
      });
    };
    const Tensor a = with_scaled_rows(dominant);
    const Tensor x = Tensor::Full(dtype(), {a.items(), n, 2}, 1);
    const Tensor b = with_scaled_rows(Multiplied(dominant, x));
    std::vector<Tensor> inverse = Run(OperationNamed("inverse"), {a});
    inverse[0] = Multiplied(inverse[0], b);
    for (const auto& results :
         {Run(OperationNamed("solve"), {a, b}), Run(OperationNamed("solve_with_report"), {a, b}), inverse}) {
      EXPECT_EQ(CountOf(results[1], 0), a.items()) << "order " << n;
      const auto wrong = [&](Scalar entry) { return !(std::abs(entry - 1.0) < most_error); };
      EXPECT_EQ(std::count_if(results[0].values.begin(), results[0].values.end(), wrong), 0) << "order " << n;
    }
  }

  static int64_t CountOf(const Tensor& info, int64_t value) {
    return std::count(info.values.begin(), info.values.end(), Scalar(value));
  }

  static void ExpectAll(const std::vector<std::vector<Tensor>>& calls, int64_t info) {
    for (size_t call = 0; call < calls.size(); ++call) {
      EXPECT_TRUE(Matches(calls[call][1], Tensor::Full(DType::kInt32, calls[call][1].shape, info))) << "call " << call;
    }
  }

  // Rounding may leave a pivot of exactly zero, or a negative one, which is flagged too.
  static void ExpectFlagged(const std::vector<std::vector<Tensor>>& calls, int64_t n, int64_t& missed) {
    for (const std::vector<Tensor>& results : calls) {
      missed += CountOf(results[1], 0);
      for (int64_t t = 0; t < std::ssize(results[1].values); ++t) {
        if (results[1].Integer(t) != n + 1) continue;
        EXPECT_TRUE(std::isfinite(std::abs(results[0].at(t, 0, 0)))) << "item " << t << " has no result";
        if (results.size() > 2) {
          EXPECT_EQ(results[4].values[t], kInf);
          EXPECT_LT(results[2].values[t].real(), 100 * n * Limits::Of(dtype()).epsilon);
        }
      }
    }
  }
};

TEST_P(Conditioning, EveryKernelBriefly) {
  for (const int64_t n : {4, 32, 70}) {
    int64_t missed = 0;
    ExpectFlagged(General(Deficient(2, n), Uniform({2, n, 1})), n, missed);
    ExpectFlagged(Positive(Semidefinite(3, n), Uniform({3, n, 1})), n, missed);
    EXPECT_EQ(missed, 0);
  }
}

TEST_P(Conditioning, AColumnThatIsTheSumOfTheOthers) {
  const Tensor a = Of({3, 3}, {3, 1, 4, 5, 9, 14, 2, 6, 8});
  for (const Tensor& batch : {a, a.WithBatch({40})}) {
    for (const std::vector<Tensor>& results : General(batch, Of({3}, {1, 0, 0}))) EXPECT_EQ(CountOf(results[1], 0), 0);
  }
}

TEST_P(Conditioning, DeficientMatricesAreFlagged) {
  int64_t missed = 0;
  int64_t tried = 0;
  for (const int64_t n : kOrders) {
    const int64_t count = CountFor(n);
    const Tensor b = Uniform({count, n, 1 + n % 2});
    ExpectFlagged(General(Deficient(count, n), b), n, missed);
    ExpectFlagged(Positive(Semidefinite(count, n), b), n, missed);
    ExpectFlagged(Positive(Scaled(Semidefinite(count, n), /*hermitian=*/true), b), n, missed);
    tried += 10 * count;
  }
  EXPECT_LE(missed, tried / 200);
}

TEST_P(Conditioning, ScalingHidesNoDeficiency) {
  int64_t missed = 0;
  int64_t tried = 0;
  for (const int64_t n : kOrders) {
    const Tensor a = Scaled(Deficient(CountFor(n), n));
    missed += CountOf(Run(OperationNamed("solve"), {a, Uniform({n})})[1], 0);
    tried += a.items();
  }
  EXPECT_LE(missed, tried / 100);
}

TEST_P(Conditioning, ScalingAloneIsNeverFlagged) {
  for (const int64_t n : kOrders) {
    const Dims shape{CountFor(n), n, n};
    const Tensor b = Uniform({n, 1});
    ExpectAll(General(Scaled(WellConditioned(random(), dtype(), shape)), b), 0);
    ExpectAll(General(Scaled(Tridiagonal(dtype(), shape, -1, 2.5, -1)), b), 0);
    ExpectAll(Positive(Scaled(PositiveDefinite(random(), dtype(), shape), /*hermitian=*/true), b), 0);
  }
}

// Cancellation off the diagonal leaves a rounding error, which alone forms the last pivot.
TEST_P(Conditioning, SparseDeficientMatricesAreFlagged) {
  int64_t missed = 0;
  int64_t tried = 0;
  for (const int64_t n : kOrders) {
    Tensor a = SparseDominant(CountFor(n), n);
    for (int64_t t = 0; t < a.items(); ++t) {
      for (int64_t j = 0; j < n; ++j) {
        a.at(t, t % n, j) = 3.0 * a.at(t, (t + 1) % n, j) + 1.0 * (t % 3) * a.at(t, (t + 2) % n, j);
      }
    }
    ExpectFlagged(General(a, Uniform({n, 1})), n, missed);
    tried += 4 * a.items();
  }
  EXPECT_LE(missed, tried / 100);
}

// Plain partial pivoting takes a rounding error in a large row for a pivot in about one of these in fifty.
TEST_P(Conditioning, RowsOfDifferentSizesDoNotMisleadThePivoting) {
  for (const int64_t n : {4, 5, 8, 16, 32, 33, 70}) ExpectScaledRowsAreSolved(CountFor(n), n);
}

// On a GPU, blocks share the check of each: many for a lone suspect, and a few that take several bands each for many.
TEST_P(Conditioning, LargeSuspects) {
  constexpr int64_t kOrder = 530;
  const Tensor b = Uniform({kOrder, 1});
  const Tensor deficient = Deficient(1, kOrder);
  int64_t missed = 0;
  ExpectFlagged(Positive(Semidefinite(1, kOrder), b), kOrder, missed);
  ExpectFlagged(General(deficient, b), kOrder, missed);
  ExpectFlagged({Run(OperationNamed("solve"), {deficient.WithBatch({30}), b})}, kOrder, missed);
  EXPECT_EQ(missed, 0);
  ExpectScaledRowsAreSolved(2, kOrder);
}

// Plain partial pivoting gives these a wrong x that one probe does not show, a wrong x, and a zero pivot.
TEST_P(Conditioning, ScaledIntegerMatricesAreSolved) {
  using Powers = std::vector<int>;
  const auto expect_solved = [&](const Tensor& m, const Powers& rows, const Powers& columns) {
    const int64_t n = m.rows();
    const Tensor a = Tensor::Generate(dtype(), m.shape, [&](int64_t, int64_t i, int64_t j) {
      return m.at(0, i, j) * std::exp2(rows[i] + columns[j]);
    });
    const Tensor x = Tensor::Generate(dtype(), {n, 1},
                                      [&](int64_t, int64_t i, int64_t) { return (i + 1.0) * std::exp2(-columns[i]); });
    const std::vector<Tensor> results = Run(OperationNamed("solve"), {a, Multiplied(a, x)});
    EXPECT_EQ(results[1].Integer(0), 0);
    for (int64_t i = 0; i < n; ++i) EXPECT_LT(std::abs(results[0].values[i] / x.values[i] - 1.0), 1e-3);
  };
  expect_solved(Of({3, 3}, {-3, -3, 1, 3, 1, -2, 2, 2, -2}), {24, -19, 10}, {11, 22, 21});
  expect_solved(Of({3, 3}, {2, -3, 0, 3, -3, -2, -2, 2, -2}), {-22, 12, 8}, {0, 5, 13});
  if (IsSingle()) return;
  expect_solved(Of({4, 4}, {3, -3, -1, 2, -1, 1, -3, -3, -3, 1, 1, -1, -2, 0, 3, -3}), {134, 93, -152, -137},
                {-71, 21, 29, 103});
}

TEST_P(Conditioning, WeightsThatOverflowLeaveThePlainFactors) {
  if (IsSingle()) GTEST_SKIP() << "the entries need double precision";
  const Tensor a = Of({3, 3}, {0, 1e-15, 1e-29, 0, 1e144, 0, 1e136, 1e164, 1e151});
  EXPECT_EQ(Run(OperationNamed("inverse"), {a})[1].Integer(0), 0);
}

TEST_P(Conditioning, ABroadcastMatrixThatMisleadsThePivoting) {
  const double step = IsSingle() ? 1e4 : 1e10;
  const std::array<double, 4> sizes = {1 / step, 1 / (step * step), step, step * step};
  const Tensor dominant = Of({4, 4}, {7, 0, 0, -1, 0, 7, 0, -2, 1, -1, 7, 3, -3, 3, 0, 7});
  const Tensor a =
      Tensor::Generate(dtype(), {4, 4}, [&](int64_t, int64_t i, int64_t j) { return dominant.at(0, i, j) * sizes[i]; });
  const Tensor x = Uniform({70, 4, 3});
  const std::vector<Tensor> results = Run(OperationNamed("solve"), {a, Multiplied(a.WithBatch({70}), x)});
  EXPECT_EQ(CountOf(results[1], 0), 70);
  for (size_t e = 0; e < x.values.size(); ++e) ASSERT_LT(std::abs(results[0].values[e] - x.values[e]), 1e-4);
}

// These have pivots that are suspect, and an estimate that clears them.
TEST_P(Conditioning, IllConditionedIsNotSingular) {
  const double condition = 1 / (100 * Limits::Of(dtype()).epsilon);
  for (const int64_t n : kOrders) {
    ExpectAll(General(WithCondition(random(), dtype(), n, condition).WithBatch({9}), Uniform({n})), 0);
    ExpectAll(Positive(PositiveWithCondition(random(), dtype(), n, condition).WithBatch({9}), Uniform({n})), 0);
  }
}

TEST_P(Conditioning, HilbertMatrices) {
  const int64_t last_regular = IsSingle() ? 5 : 11;
  for (int64_t n = 2; n <= 40; n += n < 16 ? 1 : 8) {
    const Tensor info = Run(OperationNamed("solve"), {Hilbert(dtype(), n), Full({n}, 1)})[1];
    if (n <= last_regular || n > last_regular + 1) {
      EXPECT_EQ(info.Integer(0) == 0, n <= last_regular) << "order " << n;
    }
  }
}

// The dependent column comes early or late, in matrices of any size that lie among sound ones.
TEST_P(Conditioning, AFlaggedItemAffectsNoOther) {
  for (const int64_t n : {5, 20, 40, 100, 520}) {
    const int64_t count = n <= 40 ? 300 : 3;
    Tensor a = WellConditioned(random(), dtype(), {count, n, n});
    const std::array<int64_t, 2> spoiled = {0, count - 1};
    for (int64_t i = 0; i < n; ++i) {
      a.at(spoiled[0], i, 2) = Round(dtype(), a.at(spoiled[0], i, 0) / 3.0 + a.at(spoiled[0], i, 1) / 7.0);
      a.at(spoiled[1], i, n - 1) = Round(dtype(), a.at(spoiled[1], i, 1) / 3.0 + a.at(spoiled[1], i, n - 2) / 7.0);
    }
    for (const std::vector<Tensor>& results : General(a, Uniform({n}))) {
      EXPECT_EQ(CountOf(results[1], 0), count - 2);
      for (const int64_t item : spoiled) EXPECT_GT(results[1].Integer(item), 0);
    }
  }
}

TEST_P(Conditioning, ABroadcastMatrixFlagsEveryItem) {
  for (const int64_t n : {3, 12, 40}) {
    for (const Dims& shape : {Dims{n == 3 ? 2 * kPastGridLimit : 70, n, 1}, Dims{3, n, 40}, Dims{2, n, 0}}) {
      int64_t missed = 0;
      const std::vector<std::vector<Tensor>> general = General(Deficient(1, n), Uniform(shape));
      const std::vector<std::vector<Tensor>> positive = Positive(Semidefinite(1, n), Uniform(shape));
      for (const auto& calls : {general, positive}) {
        for (const std::vector<Tensor>& results : calls) missed += CountOf(results[1], 0);
      }
      EXPECT_EQ(missed, 0);
    }
  }
}

TEST_P(Conditioning, TinyAndHugeDeficientMatrices) {
  for (const int64_t n : {6, 40}) {
    for (const double scale : FarScales(dtype())) {
      int64_t missed = 0;
      const Tensor a = Deficient(9, n).Scaled(scale);
      const Tensor b = Uniform({n}).Scaled(scale);
      const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
      missed += CountOf(Run(OperationNamed("solve"), {a, b})[1], 0);
      missed += CountOf(Run(OperationNamed("lu_solve"), {factors[0], factors[1], b})[1], 0);
      missed += CountOf(Run(OperationNamed("positive_solve"), {Semidefinite(9, n).Scaled(scale), b})[1], 0);
      EXPECT_EQ(missed, 0);
    }
  }
}

TEST_P(Conditioning, FactorizationsAndDeterminantsAreNotFlagged) {
  for (const int64_t n : {12, 40}) {
    const Tensor a = Deficient(20, n);
    EXPECT_EQ(CountOf(Run(OperationNamed("lu_factor"), {a})[2], n + 1), 0);
    EXPECT_EQ(CountOf(Run(OperationNamed("det"), {a})[1], n + 1), 0);
    EXPECT_EQ(CountOf(Run(OperationNamed("cholesky"), {Semidefinite(20, n)})[1], n + 1), 0);
  }
}

// Rows of different sizes mislead the pivoting, so a few items are rightly given a large bound.
TEST_P(Conditioning, ScalingDoesNotSpoilTheErrorBound) {
  for (const int64_t n : kOrders) {
    for (const int64_t columns : {1, 9}) {
      const Dims shape{n <= 33 ? 19 : 2, n, n};
      const Tensor b = Uniform({shape[0], n, columns});
      const Tensor a = Scaled(PositiveDefinite(random(), dtype(), shape), /*hermitian=*/true);
      const Tensor general = Scaled(WellConditioned(random(), dtype(), shape));
      for (const auto& [operation, matrix] : {std::pair(&OperationNamed("positive_solve_with_report"), a),
                                              std::pair(&OperationNamed("solve_with_report"), general)}) {
        const std::vector<Tensor> results = Run(*operation, {matrix, b});
        EXPECT_TRUE(AreErrorBounds(results[4], results[0], matrix, b));
        const auto small = [&](Scalar bound) { return bound.real() < 1e3 * n * n * Limits::Of(dtype()).epsilon; };
        EXPECT_GE(2 * std::count_if(results[4].values.begin(), results[4].values.end(), small), shape[0]);
      }
    }
  }
}

TEST_P(Conditioning, ScalingColumnsOnlyScalesTheRowsOfTheInverse) {
  const double huge = std::exp2(IsSingle() ? 83 : 664);
  for (const int64_t n : {2, 3, 12, 32, 33, 70, 300}) {
    for (const int64_t count : {int64_t{1}, n <= 70 ? int64_t{18} : int64_t{2}}) {
      const Tensor a = WellConditioned(random(), dtype(), {count, n, n});
      const auto scale = [&](int64_t t, int64_t j) { return t == 2 ? 1 : (t + j) % 2 == 0 ? huge : 1 / huge; };
      const std::vector<Tensor> results =
          Run(OperationNamed("inverse"), {Tensor::Generate(dtype(), a.shape, [&](int64_t t, int64_t i, int64_t j) {
                return a.at(t, i, j) * scale(t, j);
              })});
      EXPECT_EQ(CountOf(results[1], 0), count);
      const Tensor unscaled = Tensor::Generate(
          dtype(), a.shape, [&](int64_t t, int64_t i, int64_t j) { return results[0].at(t, i, j) * scale(t, i); });
      EXPECT_TRUE(IsInverse(unscaled, a));
    }
  }
}

// Each factor of the determinant is what cancellation leaves, with too few digits in single precision.
TEST_P(Conditioning, DeterminantsAreFactoredInDouble) {
  for (const int64_t n : {2, 8, 40}) {
    const Tensor a = Tensor::Generate(dtype(), {n == 2 ? 600'000 : 5, n, n}, [](int64_t t, int64_t i, int64_t j) {
      return i / 2 != j / 2 ? 0.0 : 1000.0 + t % 7 + i % 2 + j % 2;
    });
    const std::vector<Tensor> det = Run(OperationNamed("det"), {a});
    const std::vector<Tensor> slogdet = Run(OperationNamed("slogdet"), {a});
    double worst = 0;
    for (int64_t t = 0; t < a.items(); ++t) {
      const double sign = n / 2 % 2 == 0 ? 1 : -1;
      worst = std::max({worst, std::abs(det[0].values[t] - sign), std::abs(slogdet[0].values[t] - sign),
                        std::abs(slogdet[1].values[t])});
    }
    EXPECT_LT(worst, 2e-7);
  }
}

INSTANTIATE_TEST_SUITE_P(, Conditioning, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
