// The sum of a few matrices.
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"

namespace linalg::cuda {
namespace {

template <class T>
struct SumElement {
  __device__ void operator()(int64_t /*unused*/, int64_t i, int64_t j) const {
    T total{};
#pragma unroll 8
    for (int64_t t = 0; t < count; ++t) total = total + items[t](i, j);
    sum[0](i, j) = total;
  }

  int64_t count;
  Batch<T> items, sum;
};

}  // namespace

cudaError_t LaunchSumOfItems(cudaStream_t stream, int64_t count, const MatrixBatch& items, const MatrixBatch& sum) {
  return WithDeviceScalar(sum.dtype, [&]<class T>() {
    return ForEachElement(stream, 1, sum, SumElement<T>{count, items, sum});
  });
}

}  // namespace linalg::cuda
