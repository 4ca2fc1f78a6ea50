// The operation table: its attributes, and the shape rule of each kind.
#include <gmock/gmock.h>

#include "core/ops/attribute_specs.h"
#include "core/ops/registry.h"
#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

using testing::ElementsAre;
using Integers = std::vector<int64_t>;

std::optional<View> Of(const Dims& shape, DType dtype = DType::kFloat64) { return View::Dense(dtype, shape); }

absl::StatusOr<Binding> Try(const Operation& operation, const std::vector<std::optional<View>>& arguments,
                            const Attributes& attributes = {}) {
  return Bind(operation, arguments, attributes);
}

// Of the operands, and then of the first result.
std::vector<size_t> CoreRanks(const Binding& binding) {
  std::vector<size_t> ranks(binding.operands.size() + 1, binding.results[0].core_rank);
  for (size_t i = 0; i < binding.operands.size(); ++i) ranks[i] = binding.operands[i]->core_rank;
  return ranks;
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
  EXPECT_EQ(binding.batch, (Dims{5, 4}));
  EXPECT_THAT(CoreRanks(binding), ElementsAre(2, 2, 2));
}

TEST(Kinds, ElementwiseBroadcastsAndCutsEveryAxis) {
  const Operation& where = OperationNamed("where");
  const auto x = Of({3}, DType::kInt8);
  const Binding binding = Must(Try(where, {Of({4, 2, 1}, DType::kBool), x, Of({}, DType::kInt8)}));
  EXPECT_EQ(binding.results[0].shape, (Dims{4, 2, 3}));
  EXPECT_EQ(binding.results[0].dtype, DType::kInt8);
  EXPECT_EQ(binding.operands[1]->view.strides, (Dims{0, 0, 1}));
  EXPECT_THAT(CoreRanks(binding), ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(Must(Try(OperationNamed("equal"), {x, x})).results[0].dtype, DType::kBool);
  EXPECT_TRUE(Fails(Try(where, {x, x, x}), Reason::kUnsupportedDtype, "condition must be bool"));
  EXPECT_TRUE(Fails(Try(where, {Of({2}, DType::kBool), x, x}), Reason::kShapeMismatch, "do not broadcast"));
  EXPECT_TRUE(Fails(Try(where, {x, x, x, x}), Reason::kInvalidParameter, "takes 3"));
}

TEST(Kinds, ReductionCutsTheAxesBeforeThoseItReduces) {
  const Operation& sum = OperationNamed("sum");
  const auto over = [&](const Integers& axes) { return Try(sum, {Of({2, 3, 4})}, Attributes().Set("axes", axes)); };
  const Binding binding = Must(over({-1, 0}));
  EXPECT_EQ(binding.results[0].shape, (Dims{3}));
  EXPECT_EQ(binding.size('n'), 8);
  EXPECT_THAT(CoreRanks(binding), ElementsAre(3, 1));
  EXPECT_THAT(CoreRanks(Must(over({1}))), ElementsAre(2, 1));
  EXPECT_THAT(CoreRanks(Must(over({2}))), ElementsAre(1, 0));
  EXPECT_EQ(Must(over({})).results[0].shape, (Dims{2, 3, 4}));
  EXPECT_EQ(Must(Try(sum, {Of({2, 0})})).results[0].shape, Dims{});
  EXPECT_EQ(Must(Try(sum, {Of({2, 3})}, Attributes().Set("keepdims", true))).results[0].shape, (Dims{1, 1}));
  EXPECT_EQ(Must(Try(sum, {Of({2}, DType::kUint8)})).results[0].dtype, DType::kUint64);
  EXPECT_TRUE(Fails(over({3}), Reason::kInvalidParameter, "has no axis 3"));
  EXPECT_TRUE(Fails(over({2, -1}), Reason::kInvalidParameter, "axis 2 twice"));
  EXPECT_TRUE(Fails(Try(OperationNamed("max"), {Of({2, 0})}), Reason::kShapeMismatch, "is empty"));
}

TEST(Kinds, ScanKeepsItsAxis) {
  const Binding binding = Must(Try(OperationNamed("cumulative_sum"), {Of({2, 3, 4})}, Attributes().Set("axis", 1)));
  EXPECT_EQ(binding.results[0].shape, (Dims{2, 3, 4}));
  EXPECT_THAT(CoreRanks(binding), ElementsAre(2, 2));
}

TEST(Kinds, TakeCutsTheIndicesOfOneTable) {
  const auto along = [](int axis, const Dims& x, const Dims& indices) {
    return Try(OperationNamed("take"), {Of(x), Of(indices, DType::kInt64)}, Attributes().Set("axis", axis));
  };
  const Binding rows = Must(along(0, {9, 5}, {7, 1}));
  EXPECT_EQ(rows.results[0].shape, (Dims{7, 5}));
  EXPECT_THAT(CoreRanks(rows), ElementsAre(2, 1, 1));
  EXPECT_THAT(CoreRanks(Must(along(1, {9, 5}, {9, 3}))), ElementsAre(1, 1, 1));
  EXPECT_TRUE(Fails(along(0, {0, 5}, {7, 1}), Reason::kIndexOutOfRange, "size 0"));
  EXPECT_TRUE(Fails(along(0, {1, 2}, {kMaxElements, 1}), Reason::kInvalidTensor, "take"));
}

TEST(Kinds, ConcatTakesManyOperands) {
  const Operation& concat = OperationNamed("concat");
  const Binding binding = Must(Try(concat, {Of({5, 2}), Of({5, 3}), Of({5, 4})}));
  EXPECT_EQ(binding.results[0].shape, (Dims{5, 9}));
  EXPECT_THAT(CoreRanks(binding), ElementsAre(1, 1, 1, 1));
  EXPECT_EQ(Must(Try(concat, std::vector(kMaxOperands, Of({1})))).results[0].shape, (Dims{64}));
  EXPECT_TRUE(Fails(Try(concat, std::vector(kMaxOperands + 1, Of({1}))), Reason::kInvalidParameter, "takes 64"));
  EXPECT_TRUE(Fails(Try(concat, {}), Reason::kInvalidParameter, "x is required"));
  EXPECT_TRUE(Fails(Try(concat, {Of({2}), Of({2}, DType::kInt64)}), Reason::kUnsupportedDtype, "x must be float64"));
  EXPECT_TRUE(Fails(Try(concat, {Of({5, 2}), Of({4, 2})}), Reason::kShapeMismatch, "must agree off axis 1"));
}

}  // namespace
}  // namespace linalg::test
