// The checks of decompositions, on answers that are nearly right. table_test.cc spoils single elements.
#include "tests/conformance/decompositions/harness.h"

namespace linalg::conformance {
namespace {

constexpr DType kDouble = DType::kFloat64;

Tensor Of(const Dims& shape, const std::vector<Scalar>& values) { return Tensor::Of(kDouble, shape, values); }

bool Accepts(const Form& form, const std::vector<Tensor>& operands, const Results& results, bool from_vendor = false,
             int64_t most_lines = INT64_MAX) {
  verify::Item item{
      .options = form.options, .most_rows = most_lines, .most_columns = most_lines, .from_vendor = from_vendor};
  for (const Tensor& operand : operands) item.operands.push_back(operand.Matrix(0));
  for (const Tensor& result : results) item.results.push_back(result.Matrix(0));
  return verify::FindCheck(form.operation)->Accepts(item);
}

TEST(DecompositionChecks, OnlyAVendorMayChooseOtherSigns) {
  const Tensor a = Of({2, 2}, {2, 0, 0, 1});
  const Tensor swap = Of({2, 2}, {0, 1, 1, 0});
  const Tensor identity = Of({2, 2}, {1, 0, 0, 1});
  for (const double sign : {1, -1}) {
    for (const bool vendor : {false, true}) {
      const bool expected = sign > 0 || vendor;
      EXPECT_EQ(Accepts({"eigh"}, {a}, {Of({2}, {1, 2}), swap.Scaled(sign)}, vendor), expected);
      EXPECT_EQ(Accepts({"eig"}, {a}, {Of({2}, {1, 2}), swap.Scaled(sign)}, vendor), expected);
      EXPECT_EQ(Accepts({"svd"}, {a}, {identity.Scaled(sign), Of({2}, {2, 1}), identity.Scaled(sign)}, vendor),
                expected);
    }
  }
}

TEST(DecompositionChecks, ValuesMustBeInOrderAndVectorsIndependent) {
  const Tensor a = Of({2, 2}, {2, 0, 0, 1});
  const Tensor swap = Of({2, 2}, {0, 1, 1, 0});
  const Tensor twice = Of({2, 2}, {1, 1, 0, 0});
  EXPECT_FALSE(Accepts({"eigh"}, {a}, {Of({2}, {2, 1}), Of({2, 2}, {1, 0, 0, 1})}));
  EXPECT_FALSE(Accepts({"svd"}, {a}, {swap, Of({2}, {1, 2}), swap}));
  EXPECT_FALSE(Accepts({"eigh"}, {a}, {Of({2}, {2, 2}), twice}));
  EXPECT_FALSE(Accepts({"eig"}, {a}, {Of({2}, {2, 2}), twice}));
}

// Both sets have the same sum, and the same sum of squares.
TEST(DecompositionChecks, ValuesAloneMustEachBeRight) {
  Random random;
  const Tensor a = WithEigenvalues(random, kDouble, 3, {1, 5, 6});
  for (const std::string_view name : {"eigvalsh", "eigvals"}) {
    EXPECT_TRUE(Accepts({name}, {a}, {Of({3}, {1, 5, 6})}));
    EXPECT_FALSE(Accepts({name}, {a}, {Of({3}, {2, 3, 7})}));
  }
  EXPECT_TRUE(Accepts({"svdvals"}, {a}, {Of({3}, {6, 5, 1})}));
  EXPECT_FALSE(Accepts({"svdvals"}, {a}, {Of({3}, {7, 3, 2})}));
}

// A change of 1e-16 in the corner would give it these values.
TEST(DecompositionChecks, ValuesOfADefectiveMatrixMayBeFarOff) {
  const Tensor a = Of({2, 2}, {0, 1, 0, 0});
  EXPECT_TRUE(Accepts({"eigvals"}, {a}, {Of({2}, {1e-8, -1e-8})}));
  EXPECT_FALSE(Accepts({"eigvals"}, {a}, {Of({2}, {1e-6, -1e-6})}));
}

TEST(DecompositionChecks, ASampleOfALargeItemShowsOneWrongValue) {
  constexpr int64_t kOrder = verify::Item::kLargestOrderInFull + 1;
  Random random;
  std::vector<double> values(kOrder, 1);
  const Tensor a = WithEigenvalues(random, kDouble, kOrder, values);
  for (const std::string_view name : {"eigvalsh", "eigvals", "svdvals"}) {
    Tensor found = Tensor::Full(kDouble, {kOrder}, 1);
    EXPECT_TRUE(Accepts({name}, {a}, {found}, false, 12));
    found.values[name == "svdvals" ? 0 : kOrder - 1] += 1e-8;
    EXPECT_FALSE(Accepts({name}, {a}, {found}, false, 12));
  }
}

TEST(DecompositionChecks, ASolutionMustBeTheShortest) {
  const Tensor a = Of({2, 2}, {1, 1, 1, 1});
  const Form shortest = {"least_squares", {.min_norm = true}};
  EXPECT_TRUE(Accepts(shortest, {a, Of({2}, {2, 2})}, {Of({2}, {1, 1})}));
  EXPECT_FALSE(Accepts(shortest, {a, Of({2}, {2, 2})}, {Of({2}, {2, 0})}));
  EXPECT_TRUE(Accepts({"least_squares"}, {Of({1, 2}, {1, 1}), Of({1}, {2})}, {Of({2}, {1, 1})}));
  EXPECT_FALSE(Accepts({"least_squares"}, {Of({1, 2}, {1, 1}), Of({1}, {2})}, {Of({2}, {2, 0})}));
}

TEST(DecompositionChecks, APseudoInverseMustKeepToItsCutoff) {
  const Tensor a = Of({2, 2}, {1, 0, 0, 0x1p-10});
  const Tensor dropped = Of({2, 2}, {1, 0, 0, 0});
  const Tensor kept = Of({2, 2}, {1, 0, 0, 0x1p10});
  EXPECT_TRUE(Accepts({"pinv"}, {a}, {kept}));
  EXPECT_FALSE(Accepts({"pinv"}, {a}, {dropped}));
  EXPECT_TRUE(Accepts({"pinv", {.rtol = 0.1}}, {a}, {dropped}));
  EXPECT_FALSE(Accepts({"pinv", {.rtol = 0.1}}, {a}, {kept}));
}

}  // namespace
}  // namespace linalg::conformance
