// Values over a test's pattern, and how results that involve them are judged. Checks take time in proportion to the
// entries, cover every item, broadcast their operands, and fail on a wrong shape and on NaN.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/ops/sparse/sparse.h"
#include "tests/conformance/checks.h"
#include "tests/conformance/sparse/pattern.h"

namespace linalg::conformance {

// One item: the entries of each row, by column.
using Rows = std::vector<std::map<int64_t, Scalar>>;

struct SparseBatch {
  // The structure's places get the formula's values, and those that blocks add get 0. Padding holds NaN. Duplicates sum
  // exactly if the values are modest multiples of 2^-8.
  static SparseBatch Generate(EncodedPattern pattern, DType dtype, const Dims& batch, const Tensor::Formula& formula);

  // Diagonally dominant where there is a diagonal, and Hermitian if asked for and the structure is symmetric.
  static SparseBatch Dominant(EncodedPattern pattern, DType dtype, const Dims& batch, bool hermitian = false);

  Dims batch() const { return {values.shape.begin(), values.shape.end() - 1}; }
  SparseBatch With(Tensor others) const { return {pattern, std::move(others)}; }
  SparseBatch WithBatch(const Dims& target) const;
  Rows RowsOf(int64_t item, Transpose op = Transpose::kNone) const;
  Tensor Dense() const;

  // Puts `value` in the first of a place's stored values, and 0 in the others.
  void Set(int64_t item, Place place, Scalar value);

  EncodedPattern pattern;
  Tensor values;
};

AssertionResult IsSparseProduct(const Tensor& result, Scalar alpha, const SparseBatch& a, Transpose op, const Tensor& b,
                                Scalar beta, const std::optional<Tensor>& c);

AssertionResult IsTriangularSolution(const Tensor& x, const SparseBatch& a, const TriangularSettings& settings,
                                     const Tensor& b);

// All that holds no factor must be 0.
AssertionResult IsIlu0(const Tensor& lu, const SparseBatch& a);
AssertionResult IsIc0(const Tensor& l, const SparseBatch& a);

// For each item, the largest |b - A x| / |b| of any column in the 2-norm.
std::vector<double> TrueResiduals(const Tensor& x, const SparseBatch& a, const Tensor& b);

}  // namespace linalg::conformance
