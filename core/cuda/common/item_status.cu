// Kernels that find the items which a fast LU or substitution cannot be trusted with.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/item_status.cuh"
#include "core/cuda/common/launchers.h"

namespace linalg::cuda {
namespace {

template <class T>
struct InspectElement {
  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    const int32_t item_status = JudgeFactorElement(lu[t](i, j), i, j);
    // Looking first spares a matrix of nothing but NaN from queueing at one address.
    if (item_status != kOk && item_status > statuses[t]) atomicMax(&statuses[t], item_status);
  }

  Batch<T> lu;
  int32_t* statuses;
};

template <class T>
struct SuspectRow {
  __device__ void operator()(int64_t t, int64_t i, int64_t /*j*/) const {
    const bool in_safe_range = !passes.Reads(i, i) || IsInSafeRange<T>(SizeBits(a[t](i, i)));
    if (!in_safe_range || x.cols == 0 || !IsFinite(x[t](i, 0))) suspects[t] = 1;
  }

  Batch<T> a, x;
  Passes passes;
  int32_t* suspects;
};

template <class T>
struct InspectColumn {
  __device__ void operator()(int64_t t, int64_t j, int64_t /*unused*/) const {
    if (suspects[t] == 0) return;
    int32_t item_status = kOk;
    for (int64_t i = 0; i < a.rows; ++i) {
      if (passes.Reads(i, j)) item_status = max(item_status, JudgeFactorElement(a[t](i, j), i, j));
    }
    if (item_status != kOk) atomicMax(&statuses[t], item_status);
  }

  Batch<T> a;
  Passes passes;
  const int32_t* suspects;
  int32_t* statuses;
};

template <class T>
struct SpoilColumn {
  __device__ void operator()(int64_t t, int64_t j, int64_t /*unused*/) const {
    if (info[t](0, 0) == 0) return;
    for (int64_t i = 0; i < x.rows; ++i) x[t](i, j) = NotANumber<T>();
  }

  Batch<int32_t> info;
  Batch<T> x;
};

struct WriteInfo {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    info[t](0, 0) = InfoOf(statuses[t](0, 0));
  }

  Batch<int32_t> statuses, info;
};

}  // namespace

cudaError_t LaunchInspectFactors(cudaStream_t stream, int64_t count, const MatrixBatch& lu, int32_t* statuses) {
  return WithDeviceScalar(lu.dtype, [&]<class T>() {
    return ForEachElement(stream, count, lu, InspectElement<T>{lu, statuses});
  });
}

cudaError_t LaunchWriteInfo(cudaStream_t stream, int64_t count, const MatrixBatch& statuses, const MatrixBatch& info) {
  return ForEachIndex(stream, count, 1, WriteInfo{statuses, info});
}

cudaError_t LaunchInspectTriangles(cudaStream_t stream, int64_t count, const MatrixBatch& a, Passes passes,
                                   const MatrixBatch& x, int32_t* suspects, int32_t* statuses) {
  return WithDeviceScalar(a.dtype, [&]<class T>() {
    RETURN_IF_CUDA_ERROR(ForEachIndex(stream, count, a.rows, SuspectRow<T>{a, x, passes, suspects}));
    return ForEachIndex(stream, count, a.cols, InspectColumn<T>{a, passes, suspects, statuses});
  });
}

cudaError_t LaunchSpoilFailed(cudaStream_t stream, int64_t count, const MatrixBatch& info, const MatrixBatch& x) {
  const MatrixBatch by_rows = RunsDownColumns(x) ? x.Transposed() : x;
  return WithDeviceScalar(x.dtype, [&]<class T>() {
    return ForEachIndex(stream, count, by_rows.cols, SpoilColumn<T>{info, by_rows});
  });
}

}  // namespace linalg::cuda
