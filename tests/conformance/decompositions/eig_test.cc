// eig and eigvals.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "tests/conformance/decompositions/harness.h"
#include "tests/conformance/decompositions/real_matrices.h"

namespace linalg::conformance {
namespace {

class Eig : public DecompositionConformance {
 protected:
  static Tensor Square(int64_t n, const std::function<Scalar(int64_t, int64_t)>& entry) {
    return Tensor::Generate(dtype(), {n, n}, [&](int64_t, int64_t i, int64_t j) { return entry(i, j); });
  }

  // Of both operations, for `count` items or each matrix once. Later rounds must repeat the first one's bits.
  void ExpectBoth(const std::vector<NamedMatrix>& matrices, int64_t count = 0) {
    std::vector<Tensor> distinct;
    distinct.reserve(matrices.size());
    for (const NamedMatrix& matrix : matrices) distinct.push_back(matrix.a);
    const Operands operands = {Repeated(Stacked(distinct), std::max(count, std::ssize(matrices)))};
    for (const Form& form : {Form{"eig"}, {"eigvals"}}) {
      Use(random().Pick(kStorages));
      const Results results = Answer(form, operands);
      for (int64_t t = 0; t < operands[0]->items(); ++t) {
        const int64_t original = t % std::ssize(matrices);
        const auto repeats = [&](const Tensor& result) { return Matches(result.Item(t), result.Item(original)); };
        if (t != original && std::ranges::all_of(results, repeats)) continue;
        EXPECT_TRUE(IsRight(form, operands, results, t, distinct[0].rows() > 70 ? 12 : INT64_MAX))
            << "of item " << t << ": " << matrices[original].name;
        if (!IsComplex(dtype())) ExpectExactPairs(results, t);
      }
    }
  }

  void ExpectKinds(int64_t n, int64_t kinds, int64_t count = 0) {
    const std::vector<NamedMatrix> matrices =
        TestMatrices(random(), dtype(), n, n, /*hermitian=*/false, next_kind_, kinds);
    next_kind_ += std::ssize(matrices);
    ExpectBoth(matrices, count);
  }

  // Each expected value must have one of its own within the tolerance, which is relative unless the value is 0.
  void ExpectValues(const Tensor& a, const std::vector<Scalar>& expected, double tolerance) {
    for (const Form& form : {Form{"eig"}, {"eigvals"}}) {
      std::vector<Scalar> found = Expect(form, {a})[0].values;
      ASSERT_EQ(found.size(), expected.size());
      for (const Scalar value : expected) {
        const auto nearest = std::ranges::min_element(found, {}, [&](Scalar x) { return std::abs(x - value); });
        EXPECT_LE(std::abs(*nearest - value), tolerance * (value == 0.0 ? 1 : std::abs(value))) << value;
        found.erase(nearest);
      }
    }
  }

 private:
  // A value and its vector are real, or the next are their conjugates.
  static void ExpectExactPairs(const Results& results, int64_t t) {
    const int64_t n = results[0].rows();
    for (int64_t k = 0; k < n; ++k) {
      const int64_t partner = results[0].at(t, k, 0).imag() == 0 ? k : k + 1;
      ASSERT_LT(partner, n);
      ASSERT_EQ(results[0].at(t, partner, 0), std::conj(results[0].at(t, k, 0)));
      for (int64_t i = 0; i < n && results.size() == 3; ++i) {
        ASSERT_EQ(results[1].at(t, i, partner), std::conj(results[1].at(t, i, k)));
      }
      k = partner;
    }
  }

  int64_t next_kind_ = 7 * static_cast<int64_t>(dtype());
};

TEST_P(Eig, EveryKernelBriefly) {
  for (const int64_t n : {1, 2, 3, 5, 8, 11, 17, 25, 34}) ExpectKinds(n, 3, n <= 8 ? 5 : 0);
}

TEST_P(Eig, EveryKindAtSmallOrders) {
  for (const int64_t n : {1, 2, 3, 4, 5, 6, 8, 9, 12, 13, 16, 17, 24, 25, 32, 33}) {
    ExpectKinds(n, INT64_MAX, n <= 9 ? 131 : 37);
  }
  for (int draw = 0; draw < 40; ++draw) ExpectKinds(2 + draw % 5, INT64_MAX);
}

// On a GPU: in shared memory, by cuSOLVER, and in several launches for more items than one takes.
TEST_P(Eig, LargerOrders) {
  ExpectKinds(65, INT64_MAX);
  ExpectKinds(100, 3);
  ExpectKinds(259, 1);
  if (OnGpu()) ExpectKinds(245, 3, 9);
  if (OnGpu()) ExpectKinds(IsSingle() && !IsComplex(dtype()) ? 171 : 121, 4, 270);
}

TEST_P(Eig, LargeRealMatrices) {
  const std::vector<NamedMatrix> files = RealMatrices(dtype(), IsRequested(kHugeVariable) ? INT64_MAX : 220);
  if (files.empty()) GTEST_SKIP() << "LINALGD_TEST_DATA does not name a folder of real systems";
  for (const auto& [name, batch] : files) {
    if (batch.rows() != batch.cols()) continue;
    std::vector<NamedMatrix> items;
    for (int64_t t = 0; t < std::min<int64_t>(batch.items(), 1 + 200 / batch.rows()); ++t) {
      items.push_back({name, batch.Item(t)});
    }
    ExpectBoth(items);
  }
}

TEST_P(Eig, MatricesOnWhichPlainShiftsStall) {
  for (const int64_t n : {2, 3, 4, 8, 21, 40}) {
    std::vector<Scalar> roots(n);
    for (int64_t k = 0; k < n; ++k) roots[k] = std::polar(1.0, 2 * std::numbers::pi * k / n);
    ExpectValues(Square(n, [&](int64_t i, int64_t j) { return i == (j + 1) % n ? 1 : 0; }), roots, 8 * n * epsilon());
  }
  std::vector<Scalar> fours(16, 4);
  std::fill_n(fours.begin(), 8, -4);
  ExpectValues(Square(16, [](uint64_t i, uint64_t j) { return std::popcount(i & j) % 2 == 0 ? 1 : -1; }), fours,
               32 * epsilon());
  // Weakly coupled swaps, whose values cluster at 1 and -1.
  std::vector<NamedMatrix> swaps;
  for (double c = 0.1; c > epsilon() / 100; c /= 10) {
    swaps.push_back({std::to_string(std::log10(c)), Of({4, 4}, {0, 1, 0, 0, 1, 0, c, 0, 0, -c, 0, 1, 0, 0, 1, 0})});
  }
  ExpectBoth(swaps);
}

TEST_P(Eig, EveryMatrixOfZerosAndOnesOfOrder3) {
  const Tensor a =
      Tensor::Generate(dtype(), {512, 3, 3}, [](int64_t t, int64_t i, int64_t j) { return t >> (3 * i + j) & 1; });
  Expect({"eig"}, {a});
  Expect({"eigvals"}, {a});
}

// Their vectors grow by 1 / epsilon or more with each row of the substitution.
TEST_P(Eig, JordanBlocks) {
  for (const int64_t n : {2, 3, 7, 24, 40}) {
    for (const double value : {0.0, 2.0}) {
      const Tensor upper = Square(n, [&](int64_t i, int64_t j) { return i == j ? value : j == i + 1 ? 1 : 0; });
      ExpectValues(upper, std::vector<Scalar>(n, value), 0);
      ExpectValues(upper.After(Transpose::kTranspose), std::vector<Scalar>(n, value), 0);
    }
    const Tensor of_pairs = Square(2 * n, [](int64_t i, int64_t j) { return j == (i ^ 1) ? j - i : j == i + 2; });
    ExpectBoth({{"of conjugate pairs", of_pairs}});
  }
}

TEST_P(Eig, BalancingRecoversTheValuesOfABadlyScaledMatrix) {
  const double big = IsSingle() ? 0x1p100 : 0x1p1000;
  ExpectValues(Of({2, 2}, {1, big, 4 / big, 1}), {3, -1}, 4 * epsilon());
  for (const int64_t n : {3, 9, 36}) {
    std::vector<double> values(n);
    for (int64_t k = 0; k < n; ++k) values[k] = 1 + 1.0 * k / n;
    const Tensor a = WithEigenvalues(random(), dtype(), n, values);
    const auto scaled = [&](int64_t i, int64_t j) { return a.at(0, i, j) * std::exp2(20 * (i % 3 - j % 3)); };
    ExpectValues(Square(n, scaled), {values.begin(), values.end()}, 200 * n * epsilon());
  }
}

// Balancing makes each of these nearly normal, and its rounding errors then swamp the vectors' small entries.
TEST_P(Eig, BalancingDoesNotSpoilResiduals) {
  for (const int64_t n : {4, 10, 30, 40}) {
    const Tensor u = Uniform({n, n});
    const double tiny = epsilon() * epsilon();
    const auto triangle = [&](int64_t i, int64_t j) { return u.at(0, i, j) * (i < j ? 1 : tiny); };
    const auto cycle = [&](int64_t i, int64_t j) { return j == i + 1 ? 1 : i - j == n - 1 ? tiny : 0; };
    const auto band = [&](int64_t i, int64_t j) { return u.at(0, i, j) * (i < j ? 1 : i == j + 1 ? 1e-6 : 0); };
    for (const Tensor& a : {Square(n, triangle), Square(n, cycle), Square(n, band)}) Expect({"eig"}, {a});
  }
}

TEST_P(Eig, NanAndInfTouchNoNeighbour) {
  for (const int64_t n : {1, 2, 4, 8, 16, 24, 33, OnGpu() ? 250 : 40}) {
    const int64_t count = n < 100 ? 37 : 9;
    const Tensor sound = Uniform({count, n, n});
    Tensor spoiled = sound;
    Tensor infos = Tensor::Full(DType::kInt32, {count}, 0);
    for (int64_t t = 1; t < count; t += 3) {
      spoiled.at(t, random().Between(0, n - 1), random().Between(0, n - 1)) = t % 2 == 0 ? kNan : -kInf;
      infos.values[t] = kInfoNotFinite;
    }
    for (const Form& form : {Form{"eig"}, {"eigvals"}}) ExpectIsolated(form, {spoiled}, {sound}, infos);
  }
}

TEST_P(Eig, EveryStorageAndEmptyShapes) {
  UseResidentOperands();
  for (const Form& form : {Form{"eig"}, {"eigvals"}}) {
    for (const Storage storage : kStorages) {
      Use(storage);
      for (const int64_t n : {0, 3, 9, 34}) Expect(form, {random().WithRepeats(Uniform({2, 3, n, n}), 2)});
    }
    Expect(form, {Full({0, 3, 3}, 0)});
  }
}

INSTANTIATE_TEST_SUITE_P(, Eig, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
