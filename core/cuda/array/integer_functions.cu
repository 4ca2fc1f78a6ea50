// The element-wise functions of integers and bool.
#include "core/cuda/array/functions.cuh"

namespace linalg::cuda {

cudaError_t LaunchIntegerFunction(cudaStream_t stream, const FunctionCall& call, Slice slice) {
  return LaunchFunction<kBitwiseDTypes>(stream, call, slice);
}

}  // namespace linalg::cuda
