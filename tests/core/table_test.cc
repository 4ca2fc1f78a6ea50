// The operation table: its attributes, and the shape rule of each kind, which rows made for these tests show.
#include <gmock/gmock.h>

#include <numeric>

#include "core/ops/attribute_specs.h"
#include "core/ops/registry.h"
#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

using Integers = std::vector<int64_t>;
constexpr int64_t kWhole = kWholeAxis;

std::optional<View> Of(const Dims& shape, DType dtype = DType::kFloat64) { return View::Dense(dtype, shape); }

absl::StatusOr<Binding> Try(const Operation& operation, const std::vector<std::optional<View>>& arguments,
                            const Attributes& attributes = {}) {
  return Bind(operation, arguments, attributes);
}

TEST(Table, RowsAreComplete) {
  for (const Operation* operation : AllOperations()) {
    SCOPED_TRACE(operation->name);
    EXPECT_EQ(FindOperation(operation->name), operation);
    EXPECT_FALSE(operation->doc.empty());
    // Only a positive `info` needs a meaning, and some operations give none.
    EXPECT_TRUE(operation->failure.meaning.empty() || FindParameter(operation->signature.results, "info"));
    for (const AttributeSpec& spec : operation->attributes) {
      EXPECT_EQ(FindAttribute(operation->attributes, spec.name), &spec);
      EXPECT_FALSE(spec.doc.empty());
      if (spec.default_value) Must(Attributes().Set(spec.name, *spec.default_value).Bound({&spec, 1}));
    }
  }
  EXPECT_EQ(FindOperation(OperationNamed("copy").name), nullptr);
}

class DeclaredAttributes : public testing::Test {
 protected:
  absl::StatusOr<Attributes> With(std::string_view name, auto value) const {
    return Attributes().Set(name, value).Bound(declared_);
  }

  const std::vector<AttributeSpec> declared_ = {
      attribute::Keepdims(), attribute::Integer("k", "", 3), attribute::Number("tolerance", ""),
      attribute::Alpha(),    attribute::ResultDType(),       attribute::ReadTriangle(),
      attribute::Axes()};
};

TEST_F(DeclaredAttributes, HaveDefaults) {
  const Attributes bound = Must(With("k", 3));
  EXPECT_TRUE(bound.IsGiven("k"));
  EXPECT_FALSE(bound.IsGiven("triangle"));
  EXPECT_EQ(bound.At<Triangle>("triangle"), Triangle::kLower);
  EXPECT_EQ(bound.At<std::complex<double>>("alpha"), 1.0);
  EXPECT_FALSE(bound.At<bool>("keepdims"));
  EXPECT_EQ(bound.Get<double>("tolerance"), std::nullopt);
}

TEST_F(DeclaredAttributes, TakeChoicesByNameAndIntegersAsNumbers) {
  EXPECT_EQ(Must(With("triangle", "upper")).At<Triangle>("triangle"), Triangle::kUpper);
  EXPECT_EQ(Must(With("tolerance", 2)).At<double>("tolerance"), 2);
}

TEST_F(DeclaredAttributes, RefuseOtherNamesAndTypes) {
  constexpr Reason kInvalid = Reason::kInvalidParameter;
  EXPECT_TRUE(Fails(With("kk", 1), Reason::kUnknownField, "it has keepdims, k, tolerance"));
  EXPECT_TRUE(Fails(With("triangle", "both"), Reason::kUnknownField, "one of lower, upper"));
  EXPECT_TRUE(Fails(With("triangle", static_cast<Triangle>(3)), kInvalid, "but is 3"));
  EXPECT_TRUE(Fails(With("k", 1.5), kInvalid, "k must be an integer, but is a number"));
  EXPECT_TRUE(Fails(With("keepdims", 1), kInvalid, "must be a bool"));
  EXPECT_TRUE(Fails(With("axes", 0), kInvalid, "must be a list of integers"));
  EXPECT_TRUE(Fails(With("result_dtype", Triangle::kLower), kInvalid, "must be a dtype"));
  EXPECT_TRUE(Fails(With("tolerance", std::complex(1.0, 1.0)), kInvalid, "must be real"));
}

TEST_F(DeclaredAttributes, AbortWhenMisread) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Attributes bound = Must(With("k", 4));
  EXPECT_DEATH(bound.Get<int64_t>("kk"), "kk was read, but is not declared");
  EXPECT_DEATH(bound.Get<double>("k"), "no value of that type");
  EXPECT_DEATH(Attributes().At<int64_t>("k"), "no value");
}

TEST(Kinds, BatchedCutsOnlyTheBatch) {
  const Binding binding = Must(Try(OperationNamed("solve"), {Of({5, 1, 3, 3}), Of({4, 3, 2})}));
  EXPECT_EQ(binding.operands[0]->result_axes, (Dims{0, 1, kWhole, kWhole}));
  EXPECT_EQ(binding.operands[1]->result_axes, (Dims{1, kWhole, kWhole}));
}

TEST(Kinds, ElementwiseBroadcastsAndCutsEveryAxis) {
  const Operation where{.name = "where",
                        .kind = Kind::kElementwise,
                        .signature = Signature("condition:bool x y -> z equal:bool"),
                        .dtypes = kAllDTypes};
  const auto x = Of({3}, DType::kInt8);
  const Binding binding = Must(Try(where, {Of({4, 2, 1}, DType::kBool), x, Of({}, DType::kInt8)}));
  EXPECT_EQ(binding.results[0].shape, (Dims{4, 2, 3}));
  EXPECT_EQ(binding.results[0].dtype, DType::kInt8);
  EXPECT_EQ(binding.results[1].dtype, DType::kBool);
  EXPECT_EQ(binding.operands[0]->result_axes, (Dims{0, 1, 2}));
  EXPECT_EQ(binding.operands[1]->result_axes, (Dims{2}));
  EXPECT_TRUE(Fails(Try(where, {x, x, x}), Reason::kUnsupportedDtype, "condition must be bool"));
  EXPECT_TRUE(Fails(Try(where, {Of({2}, DType::kBool), x, x}), Reason::kShapeMismatch, "do not broadcast"));
  EXPECT_TRUE(Fails(Try(where, {x, x, x, x}), Reason::kInvalidParameter, "takes 3"));
}

TEST(Kinds, ReductionCutsTheOtherAxes) {
  Operation sum{.name = "sum",
                .kind = Kind::kReduction,
                .signature = Signature("x -> sum"),
                .dtypes = kAllDTypes,
                .attributes = {attribute::Axes(), attribute::Keepdims()}};
  const auto over = [&](const Integers& axes) { return Try(sum, {Of({2, 3, 4})}, Attributes().Set("axes", axes)); };
  const Binding binding = Must(over({-1, 0}));
  EXPECT_EQ(binding.results[0].shape, (Dims{3}));
  EXPECT_EQ(binding.size('n'), 8);
  EXPECT_EQ(binding.operands[0]->view.strides, (Dims{4, 12, 1}));
  EXPECT_EQ(binding.operands[0]->result_axes, (Dims{kWhole, 0, kWhole}));
  EXPECT_EQ(Must(over({})).results[0].shape, (Dims{2, 3, 4}));
  EXPECT_EQ(Must(Try(sum, {Of({2, 0})})).results[0].shape, Dims{});
  EXPECT_EQ(Must(Try(sum, {Of({2, 3})}, Attributes().Set("keepdims", true))).results[0].shape, (Dims{1, 1}));
  EXPECT_TRUE(Fails(over({3}), Reason::kInvalidParameter, "has no axis 3"));
  EXPECT_TRUE(Fails(over({2, -1}), Reason::kInvalidParameter, "axis 2 twice"));

  sum.attributes.pop_back();  // Without keepdims, it is cumulative.
  EXPECT_EQ(Must(over({1})).results[0].shape, (Dims{2, 3, 4}));
  EXPECT_EQ(Must(over({1})).operands[0]->result_axes, (Dims{0, kWhole, 2}));
}

absl::Status InferFlip(const Attributes& /*attributes*/, Binding& binding) {
  BoundOperand& x = *binding.operands[0];
  View& view = binding.results[0].view.emplace(x.view);
  view.offset += (view.shape[0] - 1) * view.strides[0];
  view.strides[0] *= -1;
  std::iota(x.result_axes.begin() + 1, x.result_axes.end(), 1);
  return absl::OkStatus();
}

TEST(Kinds, ViewMapsAViewToAView) {
  const Operation flip{
      .name = "flip", .kind = Kind::kView, .signature = Signature("x -> x"), .dtypes = kAllDTypes, .infer = InferFlip};
  const Binding binding = Must(Try(flip, {Of({3, 2}, DType::kUint16)}));
  EXPECT_EQ(binding.results[0].view, (View{DType::kUint16, {3, 2}, {-2, 1}, 4}));
  EXPECT_EQ(binding.results[0].shape, (Dims{3, 2}));
  EXPECT_EQ(binding.operands[0]->result_axes, (Dims{kWhole, 1}));
}

// Rows of the operands after the first, laid end to end.
absl::Status InferTake(const Attributes& /*attributes*/, Binding& binding) {
  binding.results[0].shape = {binding.operands[0]->view.shape[0], binding.operands[1]->view.shape[1]};
  binding.operands[0]->result_axes[0] = 0;
  for (size_t i = 1; i < binding.operands.size(); ++i) binding.operands[i]->result_axes[1] = 1;
  return absl::OkStatus();
}

TEST(Kinds, IndexingTakesAnyNumberOfOperands) {
  const Operation take{.name = "take",
                       .kind = Kind::kIndexing,
                       .signature = Signature("indices:i64 parts... -> rows"),
                       .dtypes = kAllDTypes,
                       .infer = InferTake};
  const auto indices = Of({7}, DType::kInt64);
  const Binding binding = Must(Try(take, {indices, Of({2, 5}), Of({3, 5}), Of({4, 5})}));
  EXPECT_EQ(binding.results[0].shape, (Dims{7, 5}));
  EXPECT_EQ(binding.results[0].dtype, DType::kFloat64);
  EXPECT_EQ(binding.operands[3]->result_axes, (Dims{kWhole, 1}));
  EXPECT_TRUE(Fails(Try(take, {indices}), Reason::kInvalidParameter, "parts is required"));
  EXPECT_TRUE(Fails(Try(take, {indices, Of({2, 5}), indices}), Reason::kUnsupportedDtype, "parts must be float64"));
  EXPECT_TRUE(Fails(Try(take, {Of({kMaxElements}, DType::kInt64), Of({1, 2})}), Reason::kInvalidTensor, "rows"));
}

}  // namespace
}  // namespace linalg::test
