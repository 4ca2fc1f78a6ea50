// What host code sees of the kernels for arrays of any strides, but for the reductions. A launcher that takes a Slice
// does only those elements, which are numbered in the order of its nest.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/ops/array/functions.h"
#include "core/tensor/strided_array.h"

namespace linalg::cuda {

// The most elements of one launch. Slices start at its multiples.
inline constexpr int64_t kSliceElements = int64_t{1} << 28;

// Never empty.
struct Slice {
  int64_t first;
  int64_t end;
};

// integer_functions.cu, real_functions.cu and complex_functions.cu

struct FunctionCall {
  Function function;
  DType dtype;
  LoopNest nest;
  std::array<const std::byte*, 3> operands;
  std::byte* result;
};

cudaError_t LaunchIntegerFunction(cudaStream_t stream, const FunctionCall& call, Slice slice);
cudaError_t LaunchRealFunction(cudaStream_t stream, const FunctionCall& call, Slice slice);
cudaError_t LaunchComplexFunction(cudaStream_t stream, const FunctionCall& call, Slice slice);

// cast.cu

// As ArrayCopy, whose header nvcc cannot read.
struct CastCall {
  const std::byte* from;
  std::byte* to;
  DType from_dtype;
  DType to_dtype;
  LoopNest nest;
};

cudaError_t LaunchCast(cudaStream_t stream, const CastCall& call, Slice slice);

// `start` and `step` have one of the types that arange computes in.
cudaError_t LaunchArange(cudaStream_t stream, const StridedArray& start, const StridedArray& step,
                         const StridedArray& y, Slice slice);

// concat.cu

inline constexpr size_t kMostJointCopies = 32;
inline constexpr int kMostJointAxes = 3;
inline constexpr int64_t kMostJointElements = kSliceElements / kMostJointCopies;

// Copies within those limits, none of them empty, and all from and to one type.
cudaError_t LaunchJointCopies(cudaStream_t stream, std::span<const CastCall> copies);

// scatter.cu

// The members from `nest` to `stride` are those of IndexedAxis.
struct TakeCall {
  LoopNest nest;
  int64_t size;
  int64_t stride;
  int64_t word_bytes;  // The unit of x and y.
  const std::byte* x;
  const int64_t* indices;
  std::byte* y;
  IndexGuard guard;
};

cudaError_t LaunchTake(cudaStream_t stream, const TakeCall& call, Slice slice);

// A vector of indices along an axis of this size and stride.
struct Targets {
  const int64_t* indices;
  int64_t step;
  int64_t size;
  int64_t stride;
  IndexGuard guard;
};

struct ScatterCall {
  LoopNest nest;  // Of IndexedAxis.
  Targets targets;
  DType dtype;
  const std::byte* values;
  std::byte* y;
};

// `owners` has an entry for each place along the axis. Those that the indices name are cleared, or else raised to the
// position of the last index that names them. The slice is of the indices.
cudaError_t LaunchClaim(cudaStream_t stream, const Targets& targets, bool clears, uint64_t* owners, Slice slice);
cudaError_t LaunchPut(cudaStream_t stream, const ScatterCall& call, const uint64_t* owners, Slice slice);

// An entry for each real number of the result, which starts as 0. Integers are summed in `high`, as uint64_t.
struct ScatteredSums {
  double* high = nullptr;
  // For sums that do not depend on their order: `high` and `low` then take whole numbers of `fold_bits` bits, which
  // are the leading bits of the values, counted from the largest exponent among them. Otherwise these are null.
  double* low = nullptr;
  int32_t* exponents = nullptr;
  int fold_bits = 0;
};

cudaError_t LaunchScatterSums(cudaStream_t stream, const ScatterCall& call, const ScatteredSums& sums,
                              bool finds_exponents, Slice slice);
// y = x + sums. `nest` is that of x.
cudaError_t LaunchAddSums(cudaStream_t stream, const StridedArray& x, const LoopNest& nest, const ScatteredSums& sums,
                          std::byte* y, Slice slice);

// search.cu

inline constexpr int64_t kMostNonzeroChunks = 2048;

struct NonzeroCall {
  LoopNest nest;
  const uint8_t* flags;
  int64_t* positions;
  int64_t length;   // Of `positions`.
  int32_t* counts;  // Scratch for kMostNonzeroChunks.
  int64_t* found;   // Scratch for 2, which carries the count from slice to slice.
};

// Slices must come in order, and then the padding.
cudaError_t LaunchNonzero(cudaStream_t stream, const NonzeroCall& call, Slice slice);
cudaError_t LaunchNonzeroPadding(cudaStream_t stream, const NonzeroCall& call);

// `nest` is that of `values`.
cudaError_t LaunchSearch(cudaStream_t stream, const StridedArray& sorted, const StridedArray& values,
                         const LoopNest& nest, bool right, int64_t* y, Slice slice);

}  // namespace linalg::cuda
