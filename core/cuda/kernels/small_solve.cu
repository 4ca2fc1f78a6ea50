// The fused solve's launcher, and its real instances.
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/kernels/small_solve.cuh"

namespace linalg::cuda {

cudaError_t LaunchSmallSolve(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                             const MatrixBatch& x, const MatrixBatch& info) {
  constexpr int64_t kMaxGridHeight = 65535;
  const int64_t columns_per_block = std::max(tuning::kSmallSolveColumns, DivideRoundingUp(b.cols, kMaxGridHeight));
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    return LaunchInSizeClass(stream,
                             SmallSystems<typename decltype(tag)::Type>{count, columns_per_block, a, b, x, info});
  });
}

}  // namespace linalg::cuda
