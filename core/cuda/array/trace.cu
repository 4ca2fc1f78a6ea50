#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/lane_sums.cuh"

namespace linalg::cuda {
namespace {

// `kLanes` neighbouring threads share a diagonal.
template <class T, int kLanes>
struct SumDiagonal {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t lane) const {
    Complex<double> sum{};
#pragma unroll 4
    for (int64_t k = lane; k < min(a.rows, a.cols); k += kLanes) {
      const T entry = a.Load(t, k, k);
      sum.re += RealPartOf(entry);
      if constexpr (kIsComplex<T>) sum.im += entry.im;
    }
    if (kLanes > 1) sum = SumOverWarp(sum);
    if (lane == 0) trace[t](0, 0) = MakeScalar<T>(sum.re, sum.im);
  }

  Batch<T> a, trace;
};

}  // namespace

cudaError_t LaunchTrace(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& trace) {
  return WithDeviceScalar(a.dtype, [&]<class T>() {
    if (std::min(a.rows, a.cols) < kWarpSize) {
      return ForEach(stream, Warps(count, 1, /*whole=*/false), SumDiagonal<T, 1>{a, trace});
    }
    return ForEach(stream, Warps(count, 1), SumDiagonal<T, kWarpSize>{a, trace});
  });
}

}  // namespace linalg::cuda
