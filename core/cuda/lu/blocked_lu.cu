// The blocked LU's instances.
#include <iterator>

#include "core/cuda/lu/blocked_lu.cuh"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

template <class Scalar, size_t kIndex>
struct Shape {
  using T = Scalar;
  static constexpr tuning::BlockedLu kValue = tuning::kBlockedLus<sizeof(T), kIsComplex<T>>[kIndex];
};

// Calls `f` with the first Shape that holds matrices with this longer side.
template <class T, size_t kIndex = 0, class F>
cudaError_t WithShape(int64_t side, F f) {
  if constexpr (kIndex == std::size(tuning::kBlockedLus<sizeof(T), kIsComplex<T>>)) {
    return cudaErrorInvalidValue;
  } else {
    return side <= Shape<T, kIndex>::kValue.n ? f(Shape<T, kIndex>()) : WithShape<T, kIndex + 1>(side, f);
  }
}

template <class F>
cudaError_t WithShapeFor(const MatrixBatch& a, F f) {
  return WithDeviceScalar<kFullPrecisionDTypes>(
      a.dtype, [&](auto tag) { return WithShape<typename decltype(tag)::Type>(std::max(a.rows, a.cols), f); });
}

}  // namespace

bool BlockedLuFits(const MatrixBatch& a, int64_t shared_bytes) {
  return WithShapeFor(a, [&](auto shape) {
           using Lu = BlockedLu<typename decltype(shape)::T, decltype(shape)::kValue.width>;
           return Lu::SharedBytes(Lu::ThreadsFor(a.rows, a.cols)) <= shared_bytes ? cudaSuccess : cudaErrorInvalidValue;
         }) == cudaSuccess;
}

bool BlockedLuCanRead(const MatrixBatch& a) {
  return a.col_stride == 1 && !a.conjugate && std::abs(a.row_stride) < INT32_MAX / (a.rows + 1);
}

cudaError_t LaunchBlockedLu(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& lu,
                            int32_t* pivots, int32_t* statuses) {
  return WithShapeFor(a, [&](auto shape) {
    constexpr tuning::BlockedLu kShape = decltype(shape)::kValue;
    static_assert(kShape.n * kShape.registers <= 1 << 16, "a block must fit a processor's registers");
    return LaunchBlockedLuOf<typename decltype(shape)::T, kShape.width, kShape.registers>(stream, count, a, lu, pivots,
                                                                                          statuses);
  });
}

}  // namespace linalg::cuda
