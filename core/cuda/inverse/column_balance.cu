// The scaling of core/ops/solvers/column_balance.h, for matrices in device memory.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/inverse/column_balance.cuh"
#include "core/cuda/inverse/launchers.h"

namespace linalg::cuda {
namespace {

template <class T>
struct BalanceItem {
  __device__ void operator()(int64_t t, int64_t /*index*/, int64_t lane) const {
    const auto note = [&](int64_t j, int power) { powers[t](j, 0) = power; };
    if (info[t](0, 0) == 0) return BalanceColumns(lu[t], lu.rows, note);
    for (int64_t j = lane; j < lu.rows; j += kWarpSize) note(j, 0);
  }

  Batch<T> lu;
  Batch<int32_t> info, powers;
};

template <class T>
struct UnbalanceRow {
  __device__ void operator()(int64_t t, int64_t i, int64_t /*unused*/) const {
    const int power = powers[t](i, 0);
    for (int64_t j = 0; power != 0 && j < x.cols; ++j) x[t](i, j) = TimesPowerOfTwo(x[t](i, j), -power);
  }

  Batch<int32_t> powers;
  Batch<T> x;
};

}  // namespace

cudaError_t LaunchBalanceColumns(cudaStream_t stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& info,
                                 const MatrixBatch& powers) {
  return WithDeviceScalar(lu.dtype, [&]<class T>() {
    return ForEachIndexByWarp(stream, count, 1, BalanceItem<T>{lu, info, powers});
  });
}

cudaError_t LaunchUnbalanceRows(cudaStream_t stream, int64_t count, const MatrixBatch& powers, const MatrixBatch& x) {
  return WithDeviceScalar(x.dtype, [&]<class T>() {
    return ForEachIndex(stream, count, x.rows, UnbalanceRow<T>{powers, x});
  });
}

}  // namespace linalg::cuda
