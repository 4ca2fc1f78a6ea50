// What the kernels of the indexing operations share. indexing.cc has their contracts.
#pragma once

#include "core/ops/operation.h"
#include "core/tensor/matrix_batch.h"
#include "core/tensor/strided_array.h"

namespace linalg {

// Those that arange computes in.
inline constexpr std::array kProgressionDTypes = {DType::kInt64, DType::kFloat64};

// The bound attribute `axis`, counted from the start.
int AxisOf(const Attributes& attributes, int rank);

// The `infer` of an operation whose result has the shape of its one operand, and which needs `axis` whole.
absl::Status InferAlongAxis(const Attributes& attributes, Binding& binding);

// A copy between two arrays of one shape, which may convert. `nest` has the strides of `from` and then of `to`.
struct ArrayCopy {
  static ArrayCopy Between(const StridedArray& from, const StridedArray& to);
  static ArrayCopy Between(int64_t count, const MatrixBatch& from, const MatrixBatch& to);

  std::byte* from;
  std::byte* to;
  DType from_dtype;
  DType to_dtype;
  LoopNest nest;  // In the order of the memory of `to`.
};

// These take a kernel's arrays, which are the operands and then the result.

// Of concat: the copy of one operand, which starts at `position` along the axis.
ArrayCopy ConcatCopy(std::span<const StridedArray> arrays, int axis, size_t operand, int64_t position);

// Of assign: the copy of its values.
ArrayCopy AssignCopy(std::span<const StridedArray> arrays, const Attributes& attributes);

// A call of take, index_add or index_put.
struct IndexedAxis {
  // The loops are over the result, with x, but for its indexed axis, and then the indices.
  static IndexedAxis OfTake(std::span<const StridedArray> arrays, const Attributes& attributes);
  // The loops are over the values, with the result, but for its indexed axis, and then the position among the indices.
  static IndexedAxis OfScatter(std::span<const StridedArray> arrays, const Attributes& attributes);

  LoopNest nest;
  int64_t size = 0;
  int64_t stride = 0;
};

}  // namespace linalg
