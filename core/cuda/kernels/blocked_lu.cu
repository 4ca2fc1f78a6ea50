// The blocked LU's instances.
#include "core/cuda/kernels/blocked_lu.cuh"
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

bool BlockedLuFits(const MatrixBatch& a, int64_t shared_bytes) {
  if (std::max(a.rows, a.cols) > tuning::kLargestBlockedLu) return false;
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
           using T = typename decltype(tag)::Type;
           using Lu = BlockedLu<T, tuning::kBlockedLu<sizeof(T)>.width>;
           return Lu::SharedBytes(Lu::ThreadsFor(a.rows, a.cols)) <= shared_bytes ? cudaSuccess : cudaErrorInvalidValue;
         }) == cudaSuccess;
}

bool BlockedLuCanRead(const MatrixBatch& a) {
  return a.col_stride == 1 && !a.conjugate && std::abs(a.row_stride) < INT32_MAX / (a.rows + 1);
}

cudaError_t LaunchBlockedLu(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                            int32_t* pivots, int32_t* verdicts) {
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    constexpr tuning::BlockedLu kShape = tuning::kBlockedLu<sizeof(T)>;
    return LaunchBlockedLuOf<T, kShape.width, kShape.registers>(stream, count, a, lu, pivots, verdicts);
  });
}

}  // namespace linalg::cuda
