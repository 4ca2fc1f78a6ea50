// The scaling of core/ops/solvers/column_balance.h, for matrices in device memory.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/inverse/column_balance.cuh"
#include "core/cuda/inverse/launchers.h"

namespace linalg::cuda {

cudaError_t LaunchBalanceColumns(cudaStream_t stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& info,
                                 const MatrixBatch& powers) {
  return ForEach(stream, Warps(count, 1), lu.dtype, [=] __device__<class T>(int64_t t, int64_t, int64_t lane) {
    const Matrix<int32_t> own = ItemOf<int32_t>(powers, t);
    const auto note = [&](int64_t j, int power) { own(j, 0) = power; };
    if (At<int32_t>(info, t) == 0) return BalanceColumns(ItemOf<T>(lu, t), lu.rows, note);
    for (int64_t j = lane; j < lu.rows; j += kWarpSize) note(j, 0);
  });
}

cudaError_t LaunchUnbalanceRows(cudaStream_t stream, int64_t count, const MatrixBatch& powers, const MatrixBatch& x) {
  return ForEach(stream, Indices(count, x.rows), x.dtype, [=] __device__<class T>(int64_t t, int64_t i) {
    const int power = At<int32_t>(powers, t, i);
    for (int64_t j = 0; power != 0 && j < x.cols; ++j) At<T>(x, t, i, j) = TimesPowerOfTwo(At<T>(x, t, i, j), -power);
  });
}

}  // namespace linalg::cuda
