// Kernels that find the items which the vendor's LU and substitution cannot be trusted with.
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/kernels/verdict.cuh"

namespace linalg::cuda {
namespace {

// Elimination may take a huge element to Inf.
template <class T>
__device__ int32_t JudgeMatrixElement(T value) {
  if (!IsFinite(value)) return kNotFinite;
  return Magnitude(value) <= 2 || IsModerate<T>(SizeBits(value)) ? kSound : kExtremePivot;
}

template <class T>
struct InspectElement {
  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    const T value = matrices[t](i, j);
    const int32_t verdict = are_factors ? JudgeFactorElement(value, i, j) : JudgeMatrixElement(value);
    // Looking first spares a matrix of nothing but NaN from queueing at one address.
    if (verdict != kSound && verdict > verdicts[t]) atomicMax(&verdicts[t], verdict);
  }

  Batch<T> matrices;
  bool are_factors;
  int32_t* verdicts;
};

template <class T>
struct BlankElement {
  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    if (verdicts[t] != kSound) matrices[t](i, j) = MakeScalar<T>(i == j);
  }

  const int32_t* verdicts;
  Batch<T> matrices;
};

struct WriteInfo {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    info[t](0, 0) = InfoOf(verdicts[t](0, 0));
  }

  Batch<int32_t> verdicts, info;
};

cudaError_t Inspect(cudaStream_t stream, int64_t count, const MatrixBatch& matrices, bool are_factors,
                    int32_t* verdicts) {
  return WithDeviceScalar<kFullPrecisionDTypes>(matrices.dtype, [&](auto tag) {
    return ForEachElement(stream, count, matrices,
                          InspectElement<typename decltype(tag)::Type>{matrices, are_factors, verdicts});
  });
}

}  // namespace

cudaError_t LaunchInspectMatrix(cudaStream_t stream, int64_t count, const MatrixBatch& a, int32_t* verdicts) {
  return Inspect(stream, count, a, /*are_factors=*/false, verdicts);
}

cudaError_t LaunchInspectFactors(cudaStream_t stream, int64_t count, const MatrixBatch& lu, int32_t* verdicts) {
  return Inspect(stream, count, lu, /*are_factors=*/true, verdicts);
}

cudaError_t LaunchBlankSuspects(cudaStream_t stream, int64_t count, const int32_t* verdicts, const MatrixBatch& a) {
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    return ForEachElement(stream, count, a, BlankElement<typename decltype(tag)::Type>{verdicts, a});
  });
}

cudaError_t LaunchWriteInfo(cudaStream_t stream, int64_t count, const MatrixBatch& verdicts, const MatrixBatch& info) {
  return ForEachIndex(stream, count, 1, WriteInfo{verdicts, info});
}

}  // namespace linalg::cuda
