// The fixture of the sparse operations' tests.
#pragma once

#include "tests/conformance/harness.h"
#include "tests/conformance/sparse/batch.h"

namespace linalg::conformance {

class SparseConformance : public Conformance {
 protected:
  EncodedPattern Encode(Structure structure, const Encoding& encoding = {}) {
    return EncodedPattern::Of(std::move(structure), encoding, random());
  }

  SparseBatch Dominant(Structure structure, const Dims& batch, const Encoding& encoding = {}) {
    return SparseBatch::Dominant(Encode(std::move(structure), encoding), dtype(), batch);
  }

  SparseBatch Hermitian(const Structure& structure, const Dims& batch, const Encoding& encoding = {}) {
    return SparseBatch::Dominant(Encode(structure.Symmetrized(), encoding), dtype(), batch, /*hermitian=*/true);
  }

  // One matrix, whose entries are the elements that are not NaN.
  SparseBatch Written(int64_t order, const std::vector<Scalar>& elements, const Encoding& encoding = {});

  // Calls `test` with each encoding, and with storage chosen by chance.
  void ForEach(const std::vector<Encoding>& encodings, const std::function<void(const Encoding&)>& test);

  // `others` are the operands after the matrix, and `onto` is the second pattern.
  std::vector<Tensor> Run(const Operation& operation, const SparseBatch& a, const Operands& others = {},
                          const Attributes& attributes = {}, const EncodedPattern* onto = nullptr);
  absl::StatusOr<std::vector<Tensor>> TryRun(const Operation& operation, const SparseBatch& a,
                                             const Operands& others = {}, const Attributes& attributes = {},
                                             const EncodedPattern* onto = nullptr);

  // Each runs its operation, and expects every item to succeed with a right result.
  void ExpectProduct(const SparseBatch& a, int64_t columns, Transpose op = Transpose::kNone);
  void ExpectTriangularSolve(const SparseBatch& a, const Tensor& b, const TriangularSettings& settings);
  void ExpectIlu0(const SparseBatch& a);
  void ExpectIc0(const SparseBatch& a);
  // Returns the iterations.
  Tensor ExpectConvergence(const SparseBatch& a, const Tensor& b, IterativeMethod method, Preconditioner preconditioner,
                           const std::optional<Tensor>& x0 = std::nullopt);

  static Attributes AttributesOf(const TriangularSettings& settings);
  static Tensor Integers(const Dims& shape, const std::vector<int64_t>& values) {
    return Tensor::Of(DType::kInt32, shape, {values.begin(), values.end()});
  }
};

}  // namespace linalg::conformance
