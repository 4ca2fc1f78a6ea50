#include "tests/conformance/sparse/harness.h"

#include <cmath>
#include <deque>

namespace linalg::conformance {
namespace {

void ExpectNoSingularity(const std::vector<Tensor>& results) {
  for (size_t i = 1; i < results.size(); ++i) {
    EXPECT_TRUE(Matches(results[i], Tensor::Full(DType::kInt32, results[1].shape, i == 1 ? 0 : -1))) << "report " << i;
  }
}

}  // namespace

SparseBatch SparseConformance::Written(int64_t order, const std::vector<Scalar>& elements, const Encoding& encoding) {
  Structure structure{order, order};
  for (int64_t at = 0; at < order * order; ++at) {
    if (!std::isnan(elements[at].real())) structure.places.emplace(at / order, at % order);
  }
  return SparseBatch::Generate(Encode(structure, encoding), dtype(), {},
                               [&](int64_t, int64_t row, int64_t column) { return elements[row * order + column]; });
}

void SparseConformance::ForEach(const std::vector<Encoding>& encodings,
                                const std::function<void(const Encoding&)>& test) {
  for (const Encoding& encoding : encodings) {
    Use(random().Pick(kStorages));
    test(encoding);
  }
}

std::vector<Tensor> SparseConformance::Run(const Operation& operation, const SparseBatch& a, const Operands& others,
                                           const Attributes& attributes, const EncodedPattern* onto) {
  return ValueOrThrow(TryRun(operation, a, others, attributes, onto));
}

absl::StatusOr<std::vector<Tensor>> SparseConformance::TryRun(const Operation& operation, const SparseBatch& a,
                                                              const Operands& others, const Attributes& attributes,
                                                              const EncodedPattern* onto) {
  std::deque<Stored> arrays;
  const auto store = [&](std::string_view, const Tensor& array) -> absl::StatusOr<TensorSpec> {
    return arrays.emplace_back(Stored::As(array, random().Pick(kStorages), random())).Spec();
  };
  Patterns patterns = {{1, *a.pattern.described.Map<TensorSpec>(store)}};
  if (onto != nullptr) patterns.emplace(2, *onto->described.Map<TensorSpec>(store));
  Operands operands = {a.values, std::nullopt};
  operands.insert(operands.end(), others.begin(), others.end());
  return Conformance::TryRun(operation, operands, attributes, patterns);
}

void SparseConformance::ExpectProduct(const SparseBatch& a, int64_t columns, Transpose op) {
  const int64_t depth = op == Transpose::kNone ? a.pattern.structure.columns : a.pattern.structure.rows;
  const Tensor b = Uniform(Join(a.batch(), {depth, columns}));
  const Tensor c = Run(OperationNamed("sparse_gemm"), a, {b}, Attributes().Set("trans_a", op))[0];
  EXPECT_TRUE(IsSparseProduct(c, 1, a, op, b, 0, std::nullopt));
}

void SparseConformance::ExpectTriangularSolve(const SparseBatch& a, const Tensor& b,
                                              const TriangularSettings& settings) {
  const std::vector<Tensor> results = Run(OperationNamed("sparse_triangular_solve"), a, {b}, AttributesOf(settings));
  EXPECT_TRUE(IsTriangularSolution(results[0], a, settings, b));
  ExpectNoSingularity(results);
}

void SparseConformance::ExpectIlu0(const SparseBatch& a) {
  const std::vector<Tensor> results = Run(OperationNamed("ilu0"), a);
  EXPECT_TRUE(IsIlu0(results[0], a));
  ExpectNoSingularity(results);
}

void SparseConformance::ExpectIc0(const SparseBatch& a) {
  const std::vector<Tensor> results = Run(OperationNamed("ic0"), a);
  EXPECT_TRUE(IsIc0(results[0], a));
  ExpectNoSingularity(results);
}

Tensor SparseConformance::ExpectConvergence(const SparseBatch& a, const Tensor& b, IterativeMethod method,
                                            Preconditioner preconditioner, const std::optional<Tensor>& x0) {
  const std::vector<Tensor> results = Run(OperationNamed("iterative_solve"), a, {b, x0},
                                          Attributes().Set("method", method).Set("preconditioner", preconditioner));
  EXPECT_TRUE(Matches(results[1], Tensor::Full(DType::kInt32, results[0].batch(), 0)));
  const std::vector<double> residuals = TrueResiduals(results[0], a, b);
  for (size_t item = 0; item < residuals.size() && !HasFailure(); ++item) {
    EXPECT_LE(residuals[item], 1000 * Limits::Of(dtype()).epsilon) << "item " << item;
    EXPECT_NEAR(results[3].values[item].real(), residuals[item], 1e-3 * residuals[item] + 1e-14) << "item " << item;
  }
  return results[2];
}

Attributes SparseConformance::AttributesOf(const TriangularSettings& settings) {
  return Attributes()
      .Set("triangle", settings.triangle)
      .Set("unit_diagonal", settings.unit_diagonal)
      .Set("trans", settings.trans)
      .Set("tolerance", settings.tolerance);
}

}  // namespace linalg::conformance
