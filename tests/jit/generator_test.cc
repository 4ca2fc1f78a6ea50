// Kernels are generated and compiled without a GPU. tests/python/fusion checks their values on one.
#include <gmock/gmock.h>

#include <set>

#include "core/cuda/jit/compiler.h"
#include "core/cuda/jit/source.h"
#include "core/engine/fusion/groupings.h"
#include "core/ops/array/functions.h"
#include "core/ops/registry.h"

namespace linalg::cuda::jit {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

constexpr int64_t kItems = 100'000;

struct Generated {
  int lanes = 0;
  std::string text;
};

class Generator final : public Fuser {
 public:
  bool Takes(const fusion::Node& node) const override { return IsSupported(node); }
  bool compiles() const override { return true; }

  std::unique_ptr<FusedKernel> Fuse(const fusion::Group& group) override {
    const std::optional<KernelLayout> layout = ChooseLayout(group, 100 << 10);
    if (!layout || !Pays(*layout)) return nullptr;
    kernels.push_back({layout->lanes, GenerateSource(*layout).text});
    return std::make_unique<Unrunnable>();
  }

  std::vector<Generated> kernels;

 private:
  struct Unrunnable final : FusedKernel {
    int64_t scratch_bytes() const override { return 0; }
    absl::Status Run(DeviceStream& /*stream*/, const FusedCall& /*call*/) const override {
      return absl::UnimplementedError("");
    }
  };
};

// A program whose inputs have shapes but no elements. Values are named by their refs.
class Sketch {
 public:
  std::string Input(const Dims& shape, DType dtype = DType::kFloat64) {
    return program_.inputs.emplace_back(linalg::Input{NewName(), {.dtype = dtype, .shape = shape}}).name;
  }

  std::string Apply(std::string_view operation, const std::vector<std::string>& operands,
                    const Attributes& attributes = {}) {
    Step step{.name = NewName(), .operation = &OperationNamed(operation), .attributes = attributes};
    for (const std::string& ref : operands) step.operands.emplace_back(TensorSpec{.source = RefSource{ref}});
    program_.steps.push_back(step);
    return fmt::format("{}.{}", step.name, step.operation->signature.results[0].name);
  }

  void Return(const std::string& ref) { program_.outputs.push_back({.ref = ref}); }

  Plan Bound() const {
    ResidentStore store({});
    Plan plan = BindProgram(program_, {}, "", store, {}).value();
    DropDeadSteps(plan);
    return plan;
  }

  std::vector<Generated> Kernels() const {
    Generator generator;
    GroupSteps(Bound(), generator, /*with_solvers=*/true);
    return generator.kernels;
  }

 private:
  std::string NewName() const { return fmt::format("secret{}", program_.inputs.size() + program_.steps.size()); }

  Program program_{.dry_run = true};
};

void ExpectToCompile(const std::vector<Generated>& kernels) {
  static const Compiler kCompiler = Compiler::Open(LINALGD_NVRTC, 90).value();
  EXPECT_FALSE(kernels.empty());
  for (const Generated& kernel : kernels) {
    const absl::StatusOr<std::string> cubin = kCompiler.Compile(kernel.text, {});
    ASSERT_TRUE(cubin.ok()) << cubin.status() << kernel.text;
    EXPECT_TRUE(cubin->starts_with("\177ELF"));
    EXPECT_THAT(kernel.text, Not(HasSubstr("secret")));
  }
}

Attributes Axes(std::vector<int64_t> axes) { return Attributes().Set("axes", std::move(axes)); }

class EveryType : public testing::TestWithParam<DType> {};

INSTANTIATE_TEST_SUITE_P(, EveryType,
                         testing::Values(DType::kBool, DType::kInt8, DType::kUint16, DType::kInt64, DType::kFloat32,
                                         DType::kFloat64, DType::kComplex64, DType::kComplex128),
                         [](const auto& test) { return std::string(NameOf(test.param)); });

TEST_P(EveryType, FunctionsCompile) {
  Sketch sketch;
  const Attributes cast = Attributes().Set("dtype", GetParam());
  const std::string x = sketch.Apply("cast", {sketch.Input({kItems})}, cast);
  const std::string mask = sketch.Input({kItems}, DType::kBool);
  for (const FunctionRow& row : kFunctions) {
    if (!Contains(row.dtypes, GetParam()) || (IsComplex(GetParam()) && (row.work == Work::kHeavy || row.name == "abs")))
      continue;
    std::vector<std::string> operands(ArityOf(row.form), x);
    if (row.form == Form::kSelection) operands[0] = mask;
    sketch.Return(sketch.Apply(row.name, operands));
  }
  ExpectToCompile(sketch.Kernels());
}

TEST_P(EveryType, ReductionsCompile) {
  for (const auto& [length, axis] : {std::pair<int64_t, int64_t>(3, 1), {200, 1}, {2, 0}}) {
    Sketch sketch;
    const std::string x = sketch.Apply("cast", {sketch.Input({kItems, length})}, Attributes().Set("dtype", GetParam()));
    for (const Operation* operation : AllOperations()) {
      if (operation->kind != Kind::kReduction || !Contains(operation->dtypes, GetParam())) continue;
      if (axis == 0 && operation->name.starts_with("arg")) continue;
      sketch.Return(sketch.Apply(operation->name, std::vector(operation->signature.operands.size(), x), Axes({axis})));
    }
    ExpectToCompile(sketch.Kernels());
  }
}

// With more rows, an item has a thread to itself no longer.
Sketch LeastSquares(DType dtype, int64_t items, int64_t rows, double ridge = 1) {
  Sketch sketch;
  const std::string table = sketch.Input({1, 500, 3}, dtype);
  const std::string chosen =
      sketch.Apply("take", {table, sketch.Input({items, rows, 1}, DType::kInt64)}, Attributes().Set("axis", 1));
  const std::string a =
      sketch.Apply("concat", {chosen, sketch.Input({items, 1, 3}, dtype)}, Attributes().Set("axis", 1));
  const std::string gram =
      sketch.Apply("gemm", {a, a, sketch.Input({3, 3}, dtype)},
                   Attributes().Set("trans_a", Transpose::kConjugateTranspose).Set("beta", 1 + ridge));
  for (const char* solver : {"inverse", "cholesky", "det", "slogdet"}) sketch.Return(sketch.Apply(solver, {gram}));
  for (const char* solver : {"solve", "positive_solve"})
    sketch.Return(sketch.Apply(solver, {gram, sketch.Input({3, 1}, dtype)}));
  return sketch;
}

TEST(Generator, SmallMatricesCompile) {
  std::set<bool> is_alone;
  for (const DType dtype : kFullPrecisionDTypes) {
    for (const int64_t rows : {2, 60}) {
      const std::vector<Generated> kernels = LeastSquares(dtype, kItems, rows).Kernels();
      ExpectToCompile(kernels);
      for (const Generated& kernel : kernels) is_alone.insert(kernel.lanes == 1);
    }
  }
  EXPECT_THAT(is_alone, SizeIs(2));
}

TEST(Generator, TheTextHasNeitherTheBatchNorScalars) {
  const std::vector<Generated> first = LeastSquares(DType::kFloat64, kItems, 5).Kernels();
  const std::vector<Generated> second = LeastSquares(DType::kFloat64, 3 * kItems + 1, 5, /*ridge=*/0.25).Kernels();
  ASSERT_THAT(first, SizeIs(1));
  ASSERT_THAT(second, SizeIs(1));
  EXPECT_EQ(first[0].text, second[0].text);
}

TEST(Generator, TheRoundsOfALoopShareAKernel) {
  Sketch sketch;
  std::string x = sketch.Input({kItems, 4, 4});
  const std::string f = sketch.Input({4, 4});
  for (int round = 0; round < 200; ++round)
    x = sketch.Apply("tanh", {sketch.Apply("plus", {sketch.Apply("gemm", {f, x}), x})});
  sketch.Return(x);
  std::set<std::string> texts;
  const std::vector<Generated> kernels = sketch.Kernels();
  for (const Generated& kernel : kernels) texts.insert(kernel.text);
  EXPECT_GE(kernels.size(), 20);
  EXPECT_LE(texts.size(), 3);
}

TEST(Groupings, APlanIsGroupedOnceInTheBackgroundAndAgainWithoutSolversIfDoubted) {
  const Sketch sketch = LeastSquares(DType::kFloat64, kItems, 5);
  const Plan plan = sketch.Bound();
  const std::string caller = "ada";
  Generator generator;
  Groupings groupings;
  const auto find = [&] {
    EXPECT_EQ(groupings.Find({plan, generator, caller, /*is_repeatable=*/false, /*may_defer=*/true}), nullptr);
    std::shared_ptr<const Groupings::Entry> entry;
    while (!(entry = groupings.Find({plan, generator, caller, false, true}))) std::this_thread::yield();
    return entry;
  };
  const auto entry = find();
  EXPECT_THAT(Summaries(entry->grouping).at(0).operations, testing::Contains("solve"));
  entry->is_doubted = true;
  EXPECT_THAT(Summaries(find()->grouping).at(0).operations, Not(testing::Contains("solve")));
  EXPECT_EQ(groupings.Find({plan, generator, caller, /*is_repeatable=*/true}), entry);
}

TEST(Compiler, SaysWhyItFails) {
  EXPECT_THAT(Compiler::Open("/no/such/compiler", 90).status().ToString(), HasSubstr("No such file"));
  const Compiler compiler = Compiler::Open(LINALGD_NVRTC, 90).value();
  EXPECT_THAT(compiler.name(), testing::StartsWith("NVRTC "));
  EXPECT_THAT(compiler.Compile("int x = y;", {}).status().ToString(), HasSubstr("is undefined"));
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT(compiler.Compile("int x;", stop.get_token()).status().ToString(), HasSubstr("was killed"));
}

}  // namespace
}  // namespace linalg::cuda::jit
