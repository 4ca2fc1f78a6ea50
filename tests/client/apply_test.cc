// Operations by name, the methods that are generated for them, and the types that only they and Astype take.
#include <limits>

#include "client/cpp/generator/generator.h"
#include "core/ops/attribute_specs.h"
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using ::testing::HasSubstr;

class ByName : public ClientTest {
 protected:
  template <class T>
  void ExpectStoresAndConverts() {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 4> numbers = {Limits::min(), Limits::max(), 1, 0};
    const Resident tensor = Must(client_.Put(Dense(numbers.data(), {2, 2}, Layout::kColumnMajor), best_device_));
    std::array<T, 4> back{};
    Must(client_.Get(tensor, Dense(back.data(), {2, 2})));
    EXPECT_THAT(back, ElementsAre(Limits::min(), 1, Limits::max(), 0));
    std::vector<float> converted;
    Must(client_.Astype(tensor, DType::kFloat32, converted, best_device_));
    EXPECT_THAT(converted, ElementsAre(static_cast<float>(Limits::min()), 1, static_cast<float>(Limits::max()), 0));
  }
};

TEST_F(ByName, TakesAChoiceByItsName) {
  const std::vector<double> a = {2, 1, 0, 4};
  const std::vector<double> b = {4, 8};
  std::vector<double> x;
  const auto solve = [&](std::vector<Output> outputs, const char* triangle) {
    return client_.Apply("triangular_solve", {Dense(a.data(), {2, 2}), b}, std::move(outputs),
                         Attributes().Set("triangle", triangle), best_device_);
  };
  EXPECT_THAT(Must(solve({x}, "upper")).info(), ElementsAre(0));
  EXPECT_THAT(x, ElementsAre(1, 2));
  EXPECT_TRUE(Fails(solve({x}, "middle"), Reason::kUnknownField, "one of lower, upper"));
  EXPECT_TRUE(Fails(solve({x, x, x}, "upper"), Reason::kInvalidParameter, "3 outputs"));
}

TEST_F(ByName, BoolAndEveryIntegerTypeAreStoredAndConverted) {
  ExpectStoresAndConverts<bool>();
  ExpectStoresAndConverts<int8_t>();
  ExpectStoresAndConverts<int16_t>();
  ExpectStoresAndConverts<uint8_t>();
  ExpectStoresAndConverts<uint16_t>();
  ExpectStoresAndConverts<uint32_t>();
  ExpectStoresAndConverts<uint64_t>();
}

TEST(GeneratedMethods, HaveRequiredArgumentsAsParametersAndTheRestAsOptions) {
  namespace attribute = linalg::attribute;
  const linalg::Operation row{.name = "split_up",
                              .signature = linalg::Signature("a(m,n) [w(n)] -> q(m,n) r(n) info():i32"),
                              .attributes = {attribute::Required(attribute::Integer("k", "")), attribute::Axes()}};
  const std::string header = linalg::generator::MethodsHeader(std::array{&row});
  EXPECT_THAT(header, HasSubstr("struct SplitUpResults {\n  Value q;\n  Value r;\n};"));
  EXPECT_THAT(header, HasSubstr("std::optional<std::vector<int64_t>> axes;"));
  EXPECT_THAT(header, HasSubstr("SplitUp(const Input& a, const int64_t& k, Output q_out, Output r_out, const Split"));
  EXPECT_THAT(header, HasSubstr(R"(attributes.Set("k", k);)"));
  EXPECT_THAT(header, HasSubstr(R"((attributes, "axes", options.axes, SplitUpOptions().axes);)"));
  EXPECT_THAT(header, HasSubstr(R"(Apply("split_up", {a, options.w}, std::move(attributes));)"));
}

}  // namespace
}  // namespace linalgd::test
