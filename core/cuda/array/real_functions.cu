// The element-wise functions of real floating-point numbers.
#include "core/cuda/array/functions.cuh"

namespace linalg::cuda {

cudaError_t LaunchRealFunction(cudaStream_t stream, const FunctionCall& call, Slice slice) {
  return LaunchFunction<kRealFloatingDTypes>(stream, call, slice);
}

}  // namespace linalg::cuda
