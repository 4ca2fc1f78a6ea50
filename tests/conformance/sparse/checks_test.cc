// The sparse checks themselves: each accepts a result worked out by hand, and refuses it with any value spoilt.
#include <functional>

#include "tests/conformance/sparse/batch.h"

namespace linalg::conformance {
namespace {

Tensor Of(const Dims& shape, const std::vector<Scalar>& values) { return Tensor::Of(DType::kFloat64, shape, values); }

// [[4, 2], [2, 10]].
SparseBatch Matrix() {
  Random random;
  return {EncodedPattern::Of(Structure::Banded(2, 1), {}, random), Of({4}, {4, 2, 2, 10})};
}

void ExpectOnly(const Tensor& right, const std::function<bool(const Tensor&)>& accepts) {
  EXPECT_TRUE(accepts(right));
  for (size_t i = 0; i < right.values.size(); ++i) {
    for (const double error : {1e-12, kNan}) {
      Tensor wrong = right;
      wrong.values[i] += error;
      EXPECT_FALSE(accepts(wrong)) << "value " << i << " is off by " << error;
    }
  }
}

TEST(SparseChecks, Product) {
  ExpectOnly(Of({2, 1}, {8, 22}), [](const Tensor& c) -> bool {
    return IsSparseProduct(c, 1, Matrix(), Transpose::kNone, Of({2, 1}, {1, 2}), 0, std::nullopt);
  });
}

TEST(SparseChecks, Solutions) {
  ExpectOnly(Of({2, 1}, {1, 2}), [](const Tensor& x) -> bool {
    return IsTriangularSolution(x, Matrix(), {Triangle::kLower, false, Transpose::kTranspose, 0}, Of({2, 1}, {8, 20}));
  });
  ExpectOnly(Of({2, 1}, {1, 2}), [](const Tensor& x) {
    return TrueResiduals(x, Matrix(), Of({2, 1}, {8, 22}))[0] < 1e-15;
  });
}

TEST(SparseChecks, Factors) {
  ExpectOnly(Of({4}, {4, 2, 0.5, 9}), [](const Tensor& lu) -> bool { return IsIlu0(lu, Matrix()); });
  ExpectOnly(Of({4}, {2, 0, 1, 3}), [](const Tensor& l) -> bool { return IsIc0(l, Matrix()); });
}

}  // namespace
}  // namespace linalg::conformance
