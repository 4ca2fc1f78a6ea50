// The fused solve's complex instances.
#include "core/cuda/small/small_solve.cuh"

namespace linalg::cuda {

template cudaError_t LaunchSmallSolveOf(cudaStream_t, SmallSystems<Complex<float>>);
template cudaError_t LaunchSmallSolveOf(cudaStream_t, SmallSystems<Complex<double>>);

}  // namespace linalg::cuda
