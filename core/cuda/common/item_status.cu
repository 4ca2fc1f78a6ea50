// Kernels that find the items which a fast LU or substitution cannot be trusted with.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/item_status.cuh"
#include "core/cuda/common/launchers.h"

namespace linalg::cuda {

cudaError_t LaunchInspectFactors(cudaStream_t stream, int64_t count, const MatrixBatch& lu, int32_t* statuses) {
  return ForEach(stream, Elements(count, lu), lu.dtype, [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    const int32_t item_status = JudgeFactorElement(At<T>(lu, t, i, j), i, j);
    // Looking first spares a matrix of nothing but NaN from queueing at one address.
    if (item_status != kOk && item_status > statuses[t]) atomicMax(&statuses[t], item_status);
  });
}

cudaError_t LaunchWriteInfo(cudaStream_t stream, int64_t count, const MatrixBatch& statuses, const MatrixBatch& info) {
  return ForEach(stream, EachItem(count),
                 [=] __device__(int64_t t) { At<int32_t>(info, t) = InfoOf(At<int32_t>(statuses, t)); });
}

cudaError_t LaunchInspectTriangles(cudaStream_t stream, int64_t count, const MatrixBatch& a, Passes passes,
                                   const MatrixBatch& x, int32_t* suspects, int32_t* statuses) {
  const auto suspect_row = [=] __device__<class T>(int64_t t, int64_t i) {
    const bool in_safe_range = !passes.Reads(i, i) || IsInSafeRange<T>(SizeBits(At<T>(a, t, i, i)));
    if (!in_safe_range || x.cols == 0 || !IsFinite(At<T>(x, t, i))) suspects[t] = 1;
  };
  RETURN_IF_CUDA_ERROR(ForEach(stream, Indices(count, a.rows), a.dtype, suspect_row));
  return ForEach(stream, Indices(count, a.cols), a.dtype, [=] __device__<class T>(int64_t t, int64_t j) {
    if (suspects[t] == 0) return;
    int32_t item_status = kOk;
    for (int64_t i = 0; i < a.rows; ++i) {
      if (passes.Reads(i, j)) item_status = max(item_status, JudgeFactorElement(At<T>(a, t, i, j), i, j));
    }
    if (item_status != kOk) atomicMax(&statuses[t], item_status);
  });
}

cudaError_t LaunchSpoilFailed(cudaStream_t stream, int64_t count, const MatrixBatch& info, const MatrixBatch& x) {
  const MatrixBatch by_rows = RunsDownColumns(x) ? x.Transposed() : x;
  return ForEach(stream, Indices(count, by_rows.cols), x.dtype, [=] __device__<class T>(int64_t t, int64_t j) {
    if (At<int32_t>(info, t) == 0) return;
    for (int64_t i = 0; i < by_rows.rows; ++i) At<T>(by_rows, t, i, j) = NotANumber<T>();
  });
}

}  // namespace linalg::cuda
