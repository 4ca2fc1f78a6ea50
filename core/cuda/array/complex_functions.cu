// The element-wise functions of complex numbers.
#include "core/cuda/array/functions.cuh"

namespace linalg::cuda {

cudaError_t LaunchComplexFunction(cudaStream_t stream, const FunctionCall& call, Slice slice) {
  return LaunchFunction<kComplexDTypes>(stream, call, slice);
}

}  // namespace linalg::cuda
