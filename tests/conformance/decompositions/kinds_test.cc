// eigh, svd and qr in all their forms, on every kind of test matrix and at every size at which a kernel changes.
#include <algorithm>

#include "tests/conformance/decompositions/harness.h"
#include "tests/conformance/decompositions/real_matrices.h"

namespace linalg::conformance {
namespace {

constexpr int64_t kEveryKind = INT64_MAX;

class Kinds : public DecompositionConformance {
 protected:
  static std::string_view family() { return GetParam().operation->name; }
  static bool IsHermitian() { return family() == "eigh"; }

  // A batch of `count` items, or of each matrix once, in every form. An item that is given again is judged again only
  // if its answer differs.
  void ExpectForms(const std::vector<NamedMatrix>& matrices, std::optional<int64_t> count = std::nullopt) {
    std::vector<Tensor> distinct;
    distinct.reserve(matrices.size());
    for (const NamedMatrix& matrix : matrices) distinct.push_back(matrix.a);
    const Operands operands = {Repeated(Stacked(distinct), count.value_or(matrices.size()))};
    const int64_t size = std::max(distinct[0].rows(), distinct[0].cols());
    std::optional<Results> first;
    for (const Form& form : FormsFor(distinct[0].rows(), distinct[0].cols())) {
      Use(random().Pick(kStorages));
      Results results = Answer(form, operands);
      const bool values_only = form.operation == "eigvalsh" || form.operation == "svdvals";
      for (int64_t t = 0; t < operands[0]->items(); ++t) {
        const int64_t original = t % std::ssize(matrices);
        const auto repeats = [&](const Tensor& result) {
          return result.Item(t).values == result.Item(original).values;
        };
        if (t != original && std::ranges::all_of(results, repeats)) continue;
        // Of a larger matrix, the first form is checked in full, and vouches for the values.
        const bool sampled = first && size > 33;
        EXPECT_TRUE(sampled && values_only ? AreValuesOf(*first, results, t, size)
                                           : IsRight(form, operands, results, t, sampled ? 12 : INT64_MAX))
            << "of item " << t << ": " << matrices[original].name;
      }
      if (!first) first = std::move(results);
    }
  }

  // Each call goes on with the kinds where the last one stopped.
  void ExpectKinds(Sides sides, int64_t kinds, std::optional<int64_t> count = std::nullopt) {
    const std::vector<NamedMatrix> matrices =
        TestMatrices(random(), dtype(), sides[0], sides[1], IsHermitian(), next_kind_, kinds);
    next_kind_ += std::ssize(matrices);
    ExpectForms(matrices, count);
  }

  void ExpectAloneAndFew(Sides sides) {
    ExpectKinds(sides, 1);
    ExpectKinds(sides, 3);
  }

 private:
  // The first has the vectors that every item needs.
  std::vector<Form> FormsFor(int64_t m, int64_t n) {
    constexpr int64_t kLargestCompleted = 300;
    const bool completes = std::max(m, n) <= kLargestCompleted;
    if (IsHermitian())
      return {{"eigh", {.triangle = random().Pick(kTriangles)}}, {"eigvalsh", {.triangle = random().Pick(kTriangles)}}};
    if (family() == "svd") {
      std::vector<Form> forms = {{"svd", {.full_matrices = m == n && random().OneIn(2)}}, {"svdvals"}};
      if (m != n && completes) forms.push_back({"svd"});
      return forms;
    }
    std::vector<Form> forms = {{"qr"}, {"qr", {.mode = QrMode::kR}}, {"qr_raw"}};
    if (m != n && completes) forms.push_back({"qr", {.mode = QrMode::kComplete}});
    return forms;
  }

  static AssertionResult AreValuesOf(const Results& with_vectors, const Results& alone, int64_t item, int64_t size) {
    if (alone.back().Integer(item) != 0) return testing::AssertionFailure() << "info is " << alone.back().Integer(item);
    const Tensor expected = with_vectors[IsHermitian() ? 0 : 1].Item(item);
    const Tensor found = alone[0].Item(item);
    const auto rank = [](Scalar value) { return IsHermitian() ? value.real() : -value.real(); };
    if (!std::ranges::is_sorted(found.values, {}, rank))
      return testing::AssertionFailure() << "the values are out of order";
    const double largest =
        std::max({std::abs(expected.values.front()), std::abs(expected.values.back()), Limits::Of(dtype()).min_normal});
    return IsNear(found, expected, verify::kResidualLimit * size * epsilon() * largest);
  }

  int64_t next_kind_ = 7 * static_cast<int64_t>(dtype());  // So that the dtypes together leave out fewer.
};

TEST_P(Kinds, EveryKernelBriefly) {
  for (const int64_t n : kFewOrders) ExpectKinds({n, n}, 3, n <= 32 ? 5 : 3);
  if (OnGpu()) ExpectKinds({34, 34}, 3, 280);
  if (IsHermitian()) return;
  for (const Sides sides : {Sides{5, 3}, {3, 5}, {40, 3}, {70, 34}, {1000, 4}}) ExpectKinds(sides, 3);
}

// The counts span several warps and vectors, and end within one.
TEST_P(Kinds, SmallOrders) {
  for (const int64_t n : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 17, 24, 31, 32, 33}) {
    ExpectKinds({n, n}, kEveryKind, n <= 10 ? 131 : n <= 17 ? 67 : 37);
    ExpectAloneAndFew({n, n});
  }
}

// A kernel's rare troubles need more than one draw of each kind.
TEST_P(Kinds, ManyDrawsOfTheSmallestOrders) {
  for (int64_t n = 2; n <= 6; ++n) {
    for (int draw = 0; draw < 10; ++draw) ExpectKinds({n, n}, kEveryKind);
  }
}

TEST_P(Kinds, LargerOrders) {
  for (const int64_t n : {48, 64, 65, 100, 128, 129}) {
    ExpectKinds({n, n}, n <= 65 ? kEveryKind : 11);
    ExpectKinds({n, n}, 1);
  }
}

TEST_P(Kinds, LargestOrders) {
  ExpectKinds({199, 199}, OnGpu() ? 16 : 4);
  ExpectKinds({301, 301}, 1);
  if (OnGpu()) ExpectKinds({301, 301}, 3);
}

// A GPU gives a few such items to cuSOLVER, and many to kernels of our own.
TEST_P(Kinds, ManyItemsAboveOrder32) {
  if (!OnGpu()) GTEST_SKIP() << "the CPU treats them as it treats a few";
  for (const int64_t n : {33, 48, 64, 65, 100, 128, 129}) ExpectKinds({n, n}, kEveryKind, 277);
  if (!IsHermitian()) ExpectKinds({100, 40}, kEveryKind, 277);
}

TEST_P(Kinds, LargeRealMatrices) {
  const std::vector<NamedMatrix> files = RealMatrices(dtype(), IsRequested(kHugeVariable) ? INT64_MAX
                                                               : IsComplex(dtype())       ? 120
                                                                                          : 220);
  if (files.empty()) GTEST_SKIP() << "LINALGD_TEST_DATA does not name a folder of real systems";
  for (const auto& [name, batch] : files) {
    if (IsHermitian() && batch.rows() != batch.cols()) continue;
    std::vector<NamedMatrix> items;
    for (int64_t t = 0; t < std::min<int64_t>(batch.items(), 1 + 200 / batch.rows()); ++t) {
      items.push_back({name, IsHermitian() ? HermitianOf(batch.Item(t)) : batch.Item(t)});
    }
    ExpectForms(items);
  }
}

using Rectangles = Kinds;

TEST_P(Rectangles, SmallTallAndWide) {
  for (const auto [m, n] :
       {Sides{2, 1}, {3, 2}, {4, 3}, {5, 3}, {9, 1}, {9, 8}, {16, 4}, {17, 16}, {32, 7}, {33, 32}, {40, 3}}) {
    for (const Sides sides : {Sides{m, n}, {n, m}}) {
      ExpectKinds(sides, kEveryKind, m <= 9 ? 67 : 37);
      ExpectAloneAndFew(sides);
    }
  }
}

TEST_P(Rectangles, LargeTallAndWide) {
  ExpectKinds({1000, 4}, kEveryKind);
  ExpectKinds({4, 1000}, 9);
  for (const Sides sides : {Sides{300, 40}, {40, 300}, {130, 65}, {65, 130}}) ExpectKinds(sides, 8);
  for (const Sides sides : {Sides{3000, 70}, {70001, 2}}) ExpectKinds(sides, 1);
}

std::vector<Target> TargetsOf(std::initializer_list<std::string_view> families) {
  std::vector<Target> targets;
  for (const std::string_view family : families) {
    for (const Target& target : Targets(kFullPrecisionDTypes))
      targets.push_back({target.device, target.dtype, &OperationNamed(family)});
  }
  return targets;
}

INSTANTIATE_TEST_SUITE_P(, Kinds, testing::ValuesIn(TargetsOf({"eigh", "svd", "qr"})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Rectangles, testing::ValuesIn(TargetsOf({"svd", "qr"})), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
