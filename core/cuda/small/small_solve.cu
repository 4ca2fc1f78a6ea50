// The fused solve's launcher, and its real instances.
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/small_solve.cuh"

namespace linalg::cuda {

cudaError_t LaunchSmallSolve(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                             const MatrixBatch& x, const MatrixBatch& info) {
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    return LaunchSmallSolveOf(stream, SmallSystems<typename decltype(tag)::Type>(count, a, b, x, info));
  });
}

}  // namespace linalg::cuda
