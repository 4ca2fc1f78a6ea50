// What the suites of the decompositions share.
#pragma once

#include <array>
#include <string_view>

#include "tests/conformance/decompositions/test_matrices.h"
#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {

using Results = std::vector<Tensor>;
using Sides = std::array<int64_t, 2>;  // Rows and columns.

// An operation, and how it is called.
struct Form {
  std::string_view operation;
  verify::Options options;
};

// One shape for each family of kernels: square, and tall ones that other tests also turn on their side.
inline constexpr auto kFewOrders = std::to_array<int64_t>({1, 2, 3, 4, 6, 8, 9, 16, 17, 32, 33, 70});
inline constexpr auto kFewShapes = std::to_array<Sides>(
    {{1, 1}, {2, 2}, {3, 3}, {8, 8}, {17, 17}, {40, 40}, {4, 1}, {5, 3}, {24, 9}, {70, 34}, {300, 4}});

class DecompositionConformance : public Conformance {
 protected:
  static double epsilon() { return Limits::Of(dtype()).epsilon; }
  static bool IsSingle() { return RealDTypeOf(dtype()) == DType::kFloat32; }
  static bool OnGpu() { return GetParam().device == Device::kGpu; }
  static Tensor Reals(const Dims& shape, const std::vector<Scalar>& values) {
    return Tensor::Of(RealDTypeOf(dtype()), shape, values);
  }

  // The operands are batches of matrices, and so is each result: a vector is a column. A Hermitian operand is stored
  // in the form's triangle, with NaN in the other.
  Results Answer(const Form& form, const Operands& operands);

  // Also expects that no item fails, and that the operation's check accepts each.
  Results Expect(const Form& form, const Operands& operands, int64_t most_columns = INT64_MAX);

  // Whether an item's `info` is 0 and the check accepts it. The operands have the results' batch.
  static AssertionResult IsRight(const Form& form, const Operands& operands, const Results& results, int64_t item,
                                 int64_t most_columns = INT64_MAX);

  // Each item that `infos` marks must get that `info`, and NaN. The others must get the very bits that they
  // get among `sound`, in which those items are not spoiled.
  void ExpectIsolated(const Form& form, const Operands& spoiled, const Operands& sound, const Tensor& infos);
};

}  // namespace linalg::conformance
