// Kernels that find the items which a fast LU or substitution cannot be trusted with.
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/kernels/verdict.cuh"

namespace linalg::cuda {
namespace {

template <class T>
struct InspectElement {
  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    const int32_t verdict = JudgeFactorElement(lu[t](i, j), i, j);
    // Looking first spares a matrix of nothing but NaN from queueing at one address.
    if (verdict != kSound && verdict > verdicts[t]) atomicMax(&verdicts[t], verdict);
  }

  Batch<T> lu;
  int32_t* verdicts;
};

struct WriteInfo {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    info[t](0, 0) = InfoOf(verdicts[t](0, 0));
  }

  Batch<int32_t> verdicts, info;
};

}  // namespace

cudaError_t LaunchInspectFactors(cudaStream_t stream, int64_t count, const MatrixBatch& lu, int32_t* verdicts) {
  return WithDeviceScalar<kFullPrecisionDTypes>(lu.dtype, [&](auto tag) {
    return ForEachElement(stream, count, lu, InspectElement<typename decltype(tag)::Type>{lu, verdicts});
  });
}

cudaError_t LaunchWriteInfo(cudaStream_t stream, int64_t count, const MatrixBatch& verdicts, const MatrixBatch& info) {
  return ForEachIndex(stream, count, 1, WriteInfo{verdicts, info});
}

}  // namespace linalg::cuda
