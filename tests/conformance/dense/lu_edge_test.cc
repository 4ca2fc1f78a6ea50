// lu_factor, lu_solve and solve on singular, non-finite and extremely scaled matrices. Each small case is embedded in
// matrices of every kernel's size, alone and among healthy neighbours.
#include <algorithm>
#include <cmath>

#include "core/ops/info.h"
#include "core/ops/solvers/lu.h"
#include "tests/conformance/harness.h"

namespace linalg::conformance {
namespace {

constexpr Scalar kComplexNan(kNan, kNan);
constexpr double kEpsilons = 4;  // Dividing and multiplying by a reciprocal are both allowed.

struct Case {
  Tensor a;
  int64_t info = 0;
  std::optional<Tensor> lu;  // With `pivots`; unset where they are not defined.
  std::vector<int64_t> pivots;
  std::optional<Tensor> b;  // With `x`, one column; unset where `info` makes every solution NaN.
  std::optional<Tensor> x;
};

// `small` as the diagonal block at `start` of an n x n identity, whose other unknowns are all 1.
Case Embed(const Case& small, int64_t n, int64_t start) {
  const DType dtype = small.a.dtype;
  const auto inside = [&](int64_t i) { return i >= start && i < start + small.a.rows(); };
  const auto matrix = [&](const Tensor& block) {
    return Tensor::Generate(dtype, {n, n}, [&](int64_t, int64_t i, int64_t j) {
      return inside(i) && inside(j) ? block.at(0, i - start, j - start) : Scalar(i == j ? 1 : 0);
    });
  };
  const auto column = [&](const std::optional<Tensor>& block) {
    return Tensor::Generate(dtype, {n, 1}, [&](int64_t, int64_t i, int64_t) {
      return block && inside(i) ? block->values[i - start] : 1.0;
    });
  };
  Case large{.a = matrix(small.a),
             .info = small.info > 0 ? start + small.info : small.info,
             .b = column(small.b),
             .x = small.info == 0 ? column(small.x) : Tensor::Full(dtype, {n, 1}, kComplexNan)};
  if (small.lu) {
    large.lu = matrix(*small.lu);
    for (int64_t i = 0; i < n; ++i) large.pivots.push_back(inside(i) ? start + small.pivots[i - start] : i + 1);
  }
  return large;
}

class LuEdge : public Conformance {
 protected:
  static bool IsSingle() { return dtype() == DType::kFloat32 || dtype() == DType::kComplex64; }
  static int64_t CountFor(int64_t n) { return n <= 17 ? 35 : n <= 33 ? 19 : n <= 65 ? 9 : 3; }

  void ExpectEverywhere(const Case& small) {
    const int64_t size = small.a.rows();
    for (const int64_t n : kFewSizes) {
      if (n < size) continue;
      std::vector<int64_t> starts = {0, (n - size) / 2, n - size};
      starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
      for (const int64_t start : starts) {
        const Case large = Embed(small, n, start);
        Use(random().Pick(kStorages));
        ExpectInBatch(large, 1, 0);
        ExpectInBatch(large, CountFor(n), start * (CountFor(n) - 1) / std::max<int64_t>(n - size, 1));
      }
    }
    Use(Storage::kRowMajor);
    ExpectInBatch(Embed(small, 257, 200), 1, 0);
  }

  // As item `place` of `count`, the others being random. `special` has b and x.
  void ExpectInBatch(const Case& special, int64_t count, int64_t place) {
    ExpectInBatch(special, count, place, random().Pick(std::array{1, 1, 1, 1, 3, 9}));
  }

  void ExpectInBatch(const Case& special, int64_t count, int64_t place, int64_t columns) {
    const int64_t n = special.a.rows();
    Tensor a = Uniform({count, n, n});
    Tensor b = Uniform({count, n, columns});
    a.SetItem(place, special.a);
    b.SetItem(place, special.b->BroadcastTo({n, columns}));
    Tensor infos = Tensor::Full(DType::kInt32, {count}, 0);
    infos.values[place] = special.info;

    const auto expect_solutions = [&](const std::vector<Tensor>& results) {
      EXPECT_TRUE(Matches(results[1], infos)) << "the special item is " << place;
      EXPECT_TRUE(Matches(results[0].Item(place), special.x->BroadcastTo({n, columns}), kEpsilons)) << "item " << place;
      for (int64_t t = 0; t < count; ++t) {
        if (t == place) continue;
        ASSERT_TRUE(IsSolution(results[0].Item(t), a.Item(t), b.Item(t))) << "item " << t << ", beside " << place;
      }
    };
    expect_solutions(Run(OperationNamed("solve"), {a, b}));

    std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
    EXPECT_TRUE(Matches(factors[2], infos)) << "the special item is " << place;
    ASSERT_TRUE(ArePivots(factors[1], a));
    if (special.lu) {
      EXPECT_TRUE(Matches(factors[0].Item(place), *special.lu, kEpsilons)) << "item " << place;
      EXPECT_TRUE(Matches(factors[1].Reshaped({count, n, 1}).Item(place),
                          Tensor::Of(DType::kInt32, {n, 1}, {special.pivots.begin(), special.pivots.end()})));
    }
    expect_solutions(Run(OperationNamed("lu_solve"), {factors[0], factors[1], b}));

    // The same systems, stated through their transposes.
    const Transpose trans = random().OneIn(2) ? Transpose::kTranspose : Transpose::kConjugateTranspose;
    const Tensor transposed = a.After(trans);
    expect_solutions(Run(OperationNamed("solve"), {transposed, b}, Attributes().Set("trans", trans)));
    factors = Run(OperationNamed("lu_factor"), {transposed});
    expect_solutions(Run(OperationNamed("lu_solve"), {factors[0], factors[1], b}, Attributes().Set("trans", trans)));
  }

  // The last pivot is zero.
  static Case Singular(int64_t n) {
    Tensor a = Tensor::Diagonal(dtype(), {n, n}, 1);
    a.values.back() = 0;
    return Embed({.a = a, .info = n}, n, 0);
  }
};

// Every size class, full and padded, on its fast and its careful path, in few enough calls for a race checker.
TEST_P(LuEdge, EveryKernelBriefly) {
  const double tiny = IsSingle() ? 0x1p-135 : 0x1p-1030;
  const Case swapped{.a = Of({2, 2}, {0, tiny, tiny, 0}), .b = Of({2}, {tiny, 2 * tiny}), .x = Of({2}, {2, 1})};
  for (const int64_t n : {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 15, 16, 19, 20, 23, 24, 27, 28, 31, 32, 40, 70, 130}) {
    const int64_t count = n <= 8 ? 35 : n <= 24 ? 9 : 5;
    ExpectInBatch(Embed(swapped, n, n / 2 - 1), count, count / 2);
    const Tensor infos = Run(OperationNamed("solve"), {Full({count, n, n}, 1), Full({n}, 1)})[1];
    EXPECT_TRUE(Matches(infos, Tensor::Full(DType::kInt32, {count}, 2)));
    if (n % 8 == 0) ExpectInBatch(Embed(swapped, n, 0), count, 1, /*columns=*/21);
  }
  for (const Tensor& a : {Uniform({2, 1030, 35}), Uniform({2, 35, 1030})}) {
    const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
    EXPECT_TRUE(IsFactorization(factors[0], factors[1], a));
  }
}

TEST_P(LuEdge, MatrixOfNan) {
  ExpectEverywhere({.a = Full({8, 8}, kComplexNan), .info = kInfoNotFinite});
  for (const int64_t n : kFewSizes) {
    Tensor first_column = Tensor::Diagonal(dtype(), {n, n}, 1);
    for (int64_t i = 0; i < n; ++i) first_column.at(0, i, 0) = kNan;
    for (const Tensor& a : {Full({n, n}, kNan), first_column}) {
      const Case special = Embed({.a = a, .info = kInfoNotFinite}, n, 0);
      ExpectInBatch(special, 1, 0);
      ExpectInBatch(special, CountFor(n), 1);
    }
  }
}

TEST_P(LuEdge, NanIsNotMistakenForASingularMatrix) {
  ExpectEverywhere({.a = Of({2, 2}, {kNan, 1, 1, 1}), .info = kInfoNotFinite});

  const std::vector<Tensor> results =
      Run(OperationNamed("solve"), {Of({3, 2, 2}, {2, 0, 0, 2, kNan, 1, 1, 1, 4, 0, 0, 4}), Full({3, 2, 1}, 1)});
  EXPECT_TRUE(Matches(results[0], Of({3, 2, 1}, {0.5, 0.5, kComplexNan, kComplexNan, 0.25, 0.25})));
  EXPECT_TRUE(Matches(results[1], Tensor::Of(DType::kInt32, {3}, {0, kInfoNotFinite, 0})));
}

TEST_P(LuEdge, NanOutranksAnEarlierZeroPivot) {
  ExpectEverywhere({.a = Of({2, 2}, {0, kNan, 0, 1}), .info = kInfoNotFinite});
}

// Where the matrix is otherwise the identity, a kernel that skips zeros never carries the entry to the diagonal.
TEST_P(LuEdge, OneEntryThatIsNotFinite) {
  std::vector<Scalar> poisons = {kNan, kInf, -kInf};
  if (IsComplex(dtype())) poisons.insert(poisons.end(), {{1, kNan}, {1, kInf}});
  for (const int64_t n : kFewSizes) {
    for (const int64_t corner : {int64_t{0}, n - 1, n * (n - 1), n * n - 1}) {
      for (Tensor a : {Tensor::Diagonal(dtype(), {n, n}, 1), Uniform({n, n})}) {
        a.values[corner] = random().Pick(poisons);
        const int64_t count = random().OneIn(2) ? 1 : CountFor(n);
        ExpectInBatch(Embed({.a = a, .info = kInfoNotFinite}, n, 0), count, random().Between(0, count - 1));
      }
    }
  }
}

TEST_P(LuEdge, RectangularMatrixThatIsNotFinite) {
  for (const int64_t n : kFewSizes) {
    for (const Dims& shape : {Dims{3, n, n + 5}, Dims{3, n + 5, n}}) {
      for (const double poison : {kNan, kInf}) {
        Tensor a = Tensor::Diagonal(dtype(), shape, 1);
        a.at(1, a.rows() - 1, a.cols() - 1) = poison;
        const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
        EXPECT_TRUE(ArePivots(factors[1], a));
        EXPECT_TRUE(Matches(factors[2], Tensor::Of(DType::kInt32, {3}, {0, kInfoNotFinite, 0})));
        for (const int64_t t : {0, 2}) EXPECT_TRUE(Matches(factors[0].Item(t), a.Item(t)));
      }
    }
  }
}

TEST_P(LuEdge, FiniteMatrixWhoseFactorsOverflow) {
  ExpectEverywhere({.a = Of({2, 2}, {1, 1, -1, 1}).Scaled(0.75 * Limits::Of(dtype()).max), .info = kInfoNotFinite});
}

// On a GPU, many blocks must still agree on every pivot, or they would wait for one another for ever.
TEST_P(LuEdge, LargeMatrixThatIsNotFinite) {
  const int64_t n = GetParam().device == Device::kGpu ? 2051 : 300;
  const Tensor sound = Uniform({n, n});
  const auto expect_not_finite = [&](const Tensor& a) {
    EXPECT_EQ(Run(OperationNamed("solve"), {a, Full({n}, 1)})[1].Integer(0), kInfoNotFinite);
  };
  for (const double spoiler : {kNan, kInf}) {
    Tensor a = sound;
    a.at(0, n - 1, 5) = spoiler;
    expect_not_finite(a);
  }
  expect_not_finite(sound.Scaled(0.9 * Limits::Of(dtype()).max));
}

TEST_P(LuEdge, LargeMatrixWithASubnormalColumn) {
  const int64_t n = GetParam().device == Device::kGpu ? 2051 : 300;
  const double tiny = IsSingle() ? 0x1p-135 : 0x1p-1030;
  Tensor a = Uniform({n, n});
  for (int64_t i = 0; i < n; ++i) a.at(0, i, 0) = i == n - 2 ? 2 * tiny : tiny;
  const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
  EXPECT_EQ(factors[0].at(0, 0, 0), 2 * tiny);
  EXPECT_EQ(std::abs(factors[0].at(0, n - 1, 0)), 0.5);
  EXPECT_EQ(factors[1].Integer(0), n - 1);
  EXPECT_EQ(factors[2].Integer(0), 0);
}

TEST_P(LuEdge, SuppliedFactorsAreJudgedThemselves) {
  for (const int64_t n : kFewSizes) {
    const int64_t middle = n / 2;
    Tensor lu = Tensor::Diagonal(dtype(), {6, n, n}, 2);
    lu.at(1, n - 1, 0) = kNan;
    lu.at(2, 0, n - 1) = kInf;
    lu.at(3, middle, middle) = kInf;
    lu.at(4, middle, middle) = lu.at(4, n - 1, n - 1) = 0;
    const Tensor infos =
        Tensor::Of(DType::kInt32, {6}, {0, kInfoNotFinite, kInfoNotFinite, kInfoNotFinite, middle + 1.0, 0});
    const Tensor pivots = Tensor::Generate(DType::kInt32, {n}, [](int64_t, int64_t k, int64_t) { return k + 1; });
    for (const Transpose trans : kTransposes) {
      // A zero b, or none at all, must not let a substitution skip the bad entry.
      for (const Tensor& b : {Full({n, 1}, 1), Full({n, 2}, 0), Full({n, 0}, 0)}) {
        const std::vector<Tensor> results =
            Run(OperationNamed("lu_solve"), {lu, pivots, b}, Attributes().Set("trans", trans));
        EXPECT_TRUE(Matches(results[1], infos));
        EXPECT_TRUE(
            Matches(results[0], Tensor::Generate(dtype(), Join({6}, b.shape), [&](int64_t t, int64_t i, int64_t j) {
                      return infos.Integer(t) == 0 ? b.at(0, i, j) / 2.0 : kComplexNan;
                    })));
      }
    }
  }
}

TEST_P(LuEdge, NanInBSpoilsOnlyItsOwnColumn) {
  for (const int64_t n : kFewSizes) {
    for (const int64_t columns : {1, 3}) {
      const Tensor a = Uniform({CountFor(n), n, n});
      const Tensor clean = Uniform({CountFor(n), n, columns});
      Tensor b = clean;
      b.at(1, n / 2, 0) = kNan;
      const auto expect_contained = [&](std::vector<Tensor> results) {
        EXPECT_TRUE(Matches(results[1], Tensor::Full(DType::kInt32, a.batch(), 0)));
        EXPECT_TRUE(std::isnan(results[0].at(1, 0, 0).real()));
        Tensor rest = clean;
        for (int64_t i = 0; i < n; ++i) results[0].at(1, i, 0) = rest.at(1, i, 0) = 0;
        EXPECT_TRUE(IsSolution(results[0], a, rest));
      };
      expect_contained(Run(OperationNamed("solve"), {a, b}));
      const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
      expect_contained(Run(OperationNamed("lu_solve"), {factors[0], factors[1], b}));
    }
  }
}

TEST_P(LuEdge, SingularMatrixKeepsFiniteFactors) {
  const Case ones{.a = Full({3, 3}, 1), .info = 2, .lu = Of({3, 3}, {1, 1, 1, 1, 0, 0, 1, 0, 0}), .pivots = {1, 2, 3}};
  ExpectEverywhere(ones);
  for (const int64_t n : kFewSizes) {
    if (n < 2) continue;
    for (const Dims& batch : {Dims{}, Dims{3}, Dims{CountFor(n)}}) {
      const Tensor a = Full(Join(batch, {n, n}), 1);
      const std::vector<Tensor> factors = Run(OperationNamed("lu_factor"), {a});
      EXPECT_TRUE(Matches(factors[0], Tensor::Generate(dtype(), a.shape, [](int64_t, int64_t i, int64_t j) {
                            return i * j == 0 ? 1 : 0;
                          })));
      const Tensor in_order = Tensor::Generate(DType::kInt32, {n}, [](int64_t, int64_t k, int64_t) { return k + 1; });
      EXPECT_TRUE(Matches(factors[1], in_order.BroadcastTo(Join(batch, {n}))));
      EXPECT_TRUE(Matches(factors[2], Tensor::Full(DType::kInt32, batch, 2)));
    }
  }
}

// Each of these times its rounded reciprocal is 1 in both precisions, so LAPACK finds the zero.
TEST_P(LuEdge, EqualRowsCancelExactly) {
  for (const double entry : {5, 7, 10, 11, 14, 31, 43}) {
    for (const int64_t n : {2, 12, 32, 40}) {
      ExpectInBatch(Embed({.a = Full({2, 2}, entry), .info = 2}, n, n / 2 - 1), CountFor(n), 1);
    }
  }
}

// Whether these are found singular depends on how the multiplier is rounded, but x must agree with the finding.
TEST_P(LuEdge, NanInBDoesNotChangeTheVerdictOnA) {
  for (const double entry : {41, 49}) {
    const Tensor a = Full({2, 2, 2}, entry);
    Tensor b = Uniform({2, 2, 1024});
    const Tensor infos = Run(OperationNamed("solve"), {a, b})[1];
    b.at(0, 0, 0) = b.at(1, 0, 1000) = kNan;
    const std::vector<Tensor> results = Run(OperationNamed("solve"), {a, b});
    EXPECT_TRUE(Matches(results[1], infos));
    for (const int64_t t : {0, 1}) {
      for (const int64_t j : {1, 500, 999})
        EXPECT_EQ(std::isnan(results[0].at(t, 0, j).real()), !IsComputed(infos.Integer(t), 2));
    }
  }
}

TEST_P(LuEdge, SharedSingularMatrixFailsEveryVector) {
  const Tensor b = Uniform({100003, 3, 1});
  const std::vector<Tensor> results = Run(OperationNamed("solve"), {Singular(3).a, b});
  EXPECT_TRUE(Matches(results[0], Full(b.shape, kComplexNan)));
  EXPECT_TRUE(Matches(results[1], Tensor::Full(DType::kInt32, b.batch(), 3)));
}

TEST_P(LuEdge, SingularItemIsReportedAtEveryBatchSize) {
  for (const int64_t n : kFewSizes) {
    for (const int64_t count : {1, 2, 3, n <= 33 ? 100 : 9}) ExpectInBatch(Singular(n), count, count - 1);
  }
}

// Eigen's substitution skips zeros of b, so the solution alone does not show the singularity.
TEST_P(LuEdge, SingularMatrixIsReportedWhateverB) {
  for (const int64_t n : kFewSizes) {
    for (const Dims& batch : {Dims{}, Dims{CountFor(n)}}) {
      for (const int64_t columns : {0, 1, 2}) {
        const Tensor b = Full(Join(batch, {n, columns}), 0);
        const auto expect_info = [&](const Tensor& a, int64_t info) {
          const std::vector<Tensor> results = Run(OperationNamed("solve"), {a, b});
          EXPECT_TRUE(Matches(results[0], Full(b.shape, kComplexNan)));
          EXPECT_TRUE(Matches(results[1], Tensor::Full(DType::kInt32, batch, info)));
        };
        expect_info(Full(Join(batch, {n, n}), 0), 1);
        expect_info(Singular(n).a, n);
        expect_info(Full({n, n}, kNan), kInfoNotFinite);
      }
    }
  }
}

TEST_P(LuEdge, EmptySystemSucceeds) {
  for (const Dims& batch : {Dims{}, Dims{5}, Dims{0}}) {
    const Tensor a = Full(Join(batch, {0, 0}), 0);
    const Tensor b = Full(Join(batch, {0, 3}), 0);
    const Tensor pivots = Tensor::Full(DType::kInt32, Join(batch, {0}), 0);
    for (const std::vector<Tensor>& results :
         {Run(OperationNamed("solve"), {a, b}), Run(OperationNamed("lu_solve"), {a, pivots, b})}) {
      EXPECT_TRUE(Matches(results[0], b));
      EXPECT_TRUE(Matches(results[1], Tensor::Full(DType::kInt32, batch, 0)));
    }
  }
}

// The reciprocal of such a pivot overflows.
TEST_P(LuEdge, SubnormalPivots) {
  const double tiny = IsSingle() ? 0x1p-135 : 0x1p-1030;
  std::vector<Scalar> units = {tiny};
  if (IsComplex(dtype())) units.emplace_back(tiny, tiny);
  for (const Scalar u : units) {
    ExpectEverywhere({.a = Of({2, 2}, {2, 1, 1, 2}).Scaled(u),
                      .lu = Of({2, 2}, {2.0 * u, u, 0.5, 1.5 * u}),
                      .pivots = {1, 2},
                      .b = Full({2}, 3.0 * u),
                      .x = Full({2}, 1)});
  }
}

TEST_P(LuEdge, TinyPivotsAreNotTakenForZero) {
  const double t = IsSingle() ? 1e-37 : 1e-306;
  ExpectEverywhere({.a = Of({2, 2}, {0, t, t, 0}),
                    .lu = Of({2, 2}, {t, 0, 0, t}),
                    .pivots = {2, 2},
                    .b = Of({2}, {t, 2 * t}),
                    .x = Of({2}, {2, 1})});
}

// The square of such a pivot is out of range, and complex division must not form it.
TEST_P(LuEdge, VeryLargeAndVerySmallPivots) {
  const double largest = Limits::Of(dtype()).max;
  for (const double s : {IsSingle() ? 1e20 : 1e200, IsSingle() ? 1e-30 : 1e-200, largest / 8}) {
    const Scalar pivot = Round(dtype(), {s, s});
    const Scalar x = IsComplex(dtype()) ? Scalar(1, -1) : 2.0;
    ExpectEverywhere(
        {.a = Full({1, 1}, pivot), .lu = Full({1, 1}, pivot), .pivots = {1}, .b = Full({1}, 2 * s), .x = Full({1}, x)});
    // Here the factorization divides too.
    const Scalar below = pivot.real() / 2;
    ExpectEverywhere({.a = Of({2, 2}, {pivot, 0, below, pivot}),
                      .lu = Of({2, 2}, {pivot, 0, x / 4.0, pivot}),
                      .pivots = {1, 2},
                      .b = Of({2}, {2 * s, below * x + 4.0 * below}),
                      .x = Full({2}, x)});
  }
}

INSTANTIATE_TEST_SUITE_P(, LuEdge, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
