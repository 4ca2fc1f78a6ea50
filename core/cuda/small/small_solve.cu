// The fused solve's launcher, and its real instances.
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/small_solve.cuh"

namespace linalg::cuda {

cudaError_t LaunchSmallSolve(cudaStream_t stream, const LinearSystems& systems) {
  return WithDeviceScalar(systems.a.dtype,
                          [&]<class T>() { return LaunchSmallSolveOf(stream, SmallSystems<T>(systems)); });
}

}  // namespace linalg::cuda
