// What every decomposition owes its items, whatever their values: any layout, empty shapes, and isolation from bad
// ones.
#include "tests/conformance/decompositions/harness.h"

namespace linalg::conformance {
namespace {

class DecompositionItems : public DecompositionConformance {
 protected:
  static std::vector<Form> FormsFor(int64_t m, int64_t n) {
    std::vector<Form> forms = {{"svd"},    {"svdvals"}, {"qr"},         {"qr", {.mode = QrMode::kR}},
                               {"qr_raw"}, {"pinv"},    {"matrix_rank"}};
    if (m > 0 && n > 0) forms.push_back({"cond"});
    if (m != n) {
      forms.insert(forms.end(), {{"svd", {.full_matrices = false}}, {"qr", {.mode = QrMode::kComplete}}});
      return forms;
    }
    forms.insert(forms.end(), {{"eigh"},
                               {"eigh", {.triangle = Triangle::kUpper}},
                               {"eigvalsh"},
                               {"pinv", {.hermitian = true}},
                               {"matrix_rank", {.hermitian = true}},
                               {"matrix_power", {.power = -2}}});
    if (n > 0) forms.push_back({"cond", {.norm = ConditionNorm::kOne}});
    return forms;
  }

  // Every form can take these.
  Tensor Sound(const Dims& shape) {
    return shape.back() == shape.end()[-2] ? PositiveDefinite(random(), dtype(), shape) : Uniform(shape);
  }

  // With every other item bad, and at least `count` in all.
  void ExpectBadItemsIsolated(int64_t m, int64_t n, int64_t count = 0) {
    const auto upright = [&](const Tensor& a) { return m < n ? a.After(Transpose::kTranspose) : a; };
    const std::vector<Fault> faults = NotFiniteFaults(dtype(), std::max(m, n), std::min(m, n), /*anywhere=*/m != n);
    Tensor sound;
    const Sample sample =
        WithFaults([&](const Dims& shape) { return sound = Sound(shape); }, std::max(m, n), std::min(m, n), faults);
    count = std::max(count, sound.items());
    const Tensor infos = Repeated(sample.infos.Reshaped({sound.items(), 1, 1}), count);
    for (const Form& form : FormsFor(m, n)) {
      // The faults of a square matrix are in its lower triangle.
      const Tensor spoiled = form.options.triangle == Triangle::kUpper ? HermitianOf(sample.a) : upright(sample.a);
      Use(random().OneIn(2) ? Storage::kRowMajor : Storage::kColumnMajor);
      ExpectIsolated(form, {Repeated(spoiled, count)}, {Repeated(upright(sound), count)}, infos);
    }
  }
};

TEST_P(DecompositionItems, NanAndInfTouchNoNeighbour) {
  for (const int64_t n : {1, 2, 3, 4, 6, 8, 9, 16, 17, 32, 33}) ExpectBadItemsIsolated(n, n);
  for (const auto [m, n] : {Sides{5, 3}, {3, 5}, {40, 9}, {1, 7}}) ExpectBadItemsIsolated(m, n);
}

TEST_P(DecompositionItems, NanAndInfInLargeOrManyItems) {
  ExpectBadItemsIsolated(66, 66);
  ExpectBadItemsIsolated(70, 34);
  if (OnGpu()) ExpectBadItemsIsolated(40, 40, 277);
}

// Other libraries have looped for ever on such a matrix.
TEST_P(DecompositionItems, InfAmongOtherwiseRegularEntries) {
  const Tensor sound = Tensor::Generate(dtype(), {3, 4, 4}, [](int64_t t, int64_t i, int64_t j) {
    return t == 1 ? 4 * i + j : i == j ? 1 + t / 2 : 0;
  });
  for (const double bad : {kInf, kNan}) {
    Tensor spoiled = sound;
    spoiled.at(1, 0, 0) = bad;
    for (const Form& form : {Form{"svd"}, {"svdvals"}, {"pinv"}, {"eigh"}, {"eigvalsh"}}) {
      ExpectIsolated(form, {spoiled}, {sound}, Tensor::Of(DType::kInt32, {3}, {0, kInfoNotFinite, 0}));
      EXPECT_TRUE(IsRight(form, {spoiled}, Answer(form, {spoiled}), 2));
    }
  }
}

// Items that take very different numbers of steps share a vector or a warp.
TEST_P(DecompositionItems, BitsDoNotDependOnNeighbours) {
  for (const int64_t n : {2, 3, 4, 7, 8, 12, 16, 24, 33}) {
    std::vector<Tensor> kinds;
    for (NamedMatrix& matrix : TestMatrices(random(), dtype(), n, n, /*hermitian=*/true))
      kinds.push_back(std::move(matrix.a));
    const Tensor a = Stacked(kinds);
    Tensor other = Uniform(a.shape);
    for (int64_t t = n % 2; t < a.items(); t += 2) other.SetItem(t, kinds[t]);
    for (const Form& form : {Form{"eigh"}, {"eigvalsh"}, {"svd"}, {"svdvals"}, {"qr"}}) {
      const Results among_kinds = Answer(form, {a});
      const Results among_others = Answer(form, {other});
      for (int64_t t = n % 2; t < a.items(); t += 2) {
        for (size_t i = 0; i < among_kinds.size(); ++i) {
          EXPECT_TRUE(Matches(among_others[i].Item(t), among_kinds[i].Item(t)))
              << "of result " << i << " of item " << t;
        }
      }
    }
  }
}

TEST_P(DecompositionItems, EveryStorageOfResidentOperands) {
  UseResidentOperands();
  for (const auto [m, n] : {Sides{3, 3}, {9, 9}, {34, 34}, {5, 3}, {3, 5}, {40, 7}, {7, 40}}) {
    for (const Form& form : FormsFor(m, n)) {
      for (const Storage storage : kStorages) {
        Use(storage);
        // Repeats are stored with zero strides.
        const Dims batch = m * n > 100 ? Dims{2} : random().Batch();
        Expect(form, {random().WithRepeats(Sound(Join(batch, {m, n})), batch.size())}, /*most_columns=*/9);
      }
    }
  }
}

TEST_P(DecompositionItems, EmptyShapes) {
  for (const auto [m, n] : {Sides{0, 0}, {0, 3}, {3, 0}, {40, 0}, {0, 40}}) {
    for (const Form& form : FormsFor(m, n)) Expect(form, {Full({2, m, n}, 0)});
  }
  for (const auto [m, n] : {Sides{3, 3}, {40, 40}, {5, 3}, {3, 5}}) {
    for (const Form& form : FormsFor(m, n)) Expect(form, {Full({2, 0, m, n}, 0)});
  }
}

// As in NumPy.
TEST_P(DecompositionItems, CompleteFactorsOfAnEmptyMatrixAreTheIdentity) {
  const Tensor identity = Tensor::Diagonal(dtype(), {2, 3, 3}, 1);
  EXPECT_TRUE(Matches(Answer({"svd"}, {Full({2, 3, 0}, 0)})[0], identity));
  EXPECT_TRUE(Matches(Answer({"svd"}, {Full({2, 0, 3}, 0)})[2], identity));
  EXPECT_TRUE(Matches(Answer({"qr", {.mode = QrMode::kComplete}}, {Full({2, 3, 0}, 0)})[0], identity));
}

INSTANTIATE_TEST_SUITE_P(, DecompositionItems, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
