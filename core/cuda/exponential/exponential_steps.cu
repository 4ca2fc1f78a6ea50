#include "core/algorithms/exponential.h"
#include "core/algorithms/view.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/exponential/launchers.h"

namespace linalg::cuda {
namespace {

namespace exponential = algorithms::exponential;

// Joins term(k) for k below `length`, in a fixed order. A whole warp calls it.
template <class R, class Term, class Join>
__device__ R JoinInWarp(int64_t length, int lane, const Term& term, const Join& join) {
  R joined = 0;
#pragma unroll 4
  for (int64_t k = lane; k < length; k += kWarpSize) joined = join(joined, term(k));
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    joined = join(joined, __shfl_xor_sync(kWholeWarp, joined, distance));
  }
  return joined;
}

template <class R, class Term>
__device__ R WarpLargest(int64_t length, int lane, const Term& term) {
  return JoinInWarp<R>(length, lane, term, [](R x, R y) { return algorithms::Max(x, y); });
}

template <class R, class Term>
__device__ R WarpSum(int64_t length, int lane, const Term& term) {
  return JoinInWarp<R>(length, lane, term, [](R x, R y) { return x + y; });
}

template <class T>
cudaError_t FirstScaling(cudaStream_t stream, const ExponentialWork& w) {
  using R = algorithms::RealOf<T>;
  RETURN_IF_CUDA_ERROR(ForEach(stream, Warps(w.count, w.a.cols), [w] __device__(int64_t t, int64_t j, int lane) {
    const R largest =
        WarpLargest<R>(w.a.rows, lane, [&](int64_t i) { return exponential::EntrySize(At<T>(w.a, t, i, j)); });
    if (lane == 0) At<R>(w.column_sums, t, j) = largest;
  }));
  RETURN_IF_CUDA_ERROR(ForEach(stream, Warps(w.count, 1), [w] __device__(int64_t t, int64_t, int lane) {
    const R largest = WarpLargest<R>(w.a.cols, lane, [&](int64_t j) { return At<R>(w.column_sums, t, j); });
    if (lane != 0) return;
    const bool finite = algorithms::IsFinite(largest);
    At<int32_t>(w.info, t) = finite ? 0 : kInfoNotFinite;
    At<R>(w.scales, t) = exponential::FirstScale(finite ? largest : 0, w.a.rows);
  }));
  return ForEach(stream, Elements(w.count, w.f), [w] __device__(int64_t t, int64_t i, int64_t j) {
    const bool is_read = i < w.a.rows && j < w.a.cols && At<int32_t>(w.info, t) == 0;
    At<T>(w.powers[0], t, i, j) = is_read ? algorithms::Item<T>(w.a, t).Get(i, j) * At<R>(w.scales, t) : T{};
  });
}

template <class T>
cudaError_t CombinePowers(cudaStream_t stream, const ExponentialWork& w) {
  using R = algorithms::RealOf<T>;
  RETURN_IF_CUDA_ERROR(ForEach(stream, Warps(w.count, w.f.cols), [w] __device__(int64_t t, int64_t j, int lane) {
    for (int power = 0; power < 2; ++power) {
      const R sum = WarpSum<R>(
          w.f.rows, lane, [&](int64_t i) { return algorithms::SquaredModulus(At<T>(w.powers[1 + power], t, i, j)); });
      if (lane == 0) At<R>(w.column_sums, t, j, power) = sum;
    }
    if (lane == 0) At<R>(w.units, t, j) = 1;
  }));
  RETURN_IF_CUDA_ERROR(ForEach(stream, Warps(w.count, 1), [w] __device__(int64_t t, int64_t, int lane) {
    const R square_sum = WarpSum<R>(w.f.cols, lane, [&](int64_t j) { return At<R>(w.column_sums, t, j, 0); });
    const R cube_sum = WarpSum<R>(w.f.cols, lane, [&](int64_t j) { return At<R>(w.column_sums, t, j, 1); });
    if (lane != 0) return;
    const R scale = At<R>(w.scales, t, 1) = exponential::SecondScale(square_sum, cube_sum);
    w.squarings[t] = -ilogb(At<R>(w.scales, t, 0)) - ilogb(scale);
    atomicMax(w.squarings + w.count, w.squarings[t]);
  }));
  return ForEach(stream, Elements(w.count, w.f), [w] __device__(int64_t t, int64_t i, int64_t j) {
    const int64_t at = &At<T>(w.f, t, i, j) - static_cast<T*>(w.f.data);
    T entries[exponential::kMatrices];
#pragma unroll
    for (int m = 0; m < 4; ++m) entries[m] = static_cast<T*>(w.powers[m].data)[at];
    exponential::Combine(At<R>(w.scales, t, 1), entries[0], entries[1], entries[2], entries[3], entries[4]);
#pragma unroll
    for (int m = 0; m < 4; ++m) static_cast<T*>(w.powers[m].data)[at] = entries[m];
    static_cast<T*>(w.f.data)[at] = entries[4];
  });
}

template <class T>
cudaError_t PrepareLastProduct(cudaStream_t stream, const ExponentialWork& w) {
  return ForEach(stream, Elements(w.count, w.f), [w] __device__(int64_t t, int64_t i, int64_t j) {
    T p = At<T>(w.powers[3], t, i, j);
    T f = At<T>(w.f, t, i, j);
    exponential::PrepareLastProduct(At<T>(w.powers[2], t, i, j), p, f);
    At<T>(w.powers[3], t, i, j) = p;
    At<T>(w.f, t, i, j) = f;
  });
}

template <class T>
cudaError_t PrepareSquaring(cudaStream_t stream, const ExponentialWork& w, int32_t done, const MatrixBatch& f,
                            const MatrixBatch& next) {
  using R = algorithms::RealOf<T>;
  RETURN_IF_CUDA_ERROR(ForEach(stream, Indices(w.count, f.rows), [w, f] __device__(int64_t t, int64_t i) {
    exponential::AbsorbUnit(At<T>(f, t, i, i), At<R>(w.units, t, i));
  }));
  return ForEach(stream, Elements(w.count, f), [w, done, f, next] __device__(int64_t t, int64_t i, int64_t j) {
    T entry = At<T>(f, t, i, j);
    const R unit = At<R>(w.units, t, i);
    if (done < w.squarings[t]) {
      At<T>(next, t, i, j) = entry * (unit + At<R>(w.units, t, j));
    } else if (done == w.squarings[t] && i < w.e.rows && j < w.e.cols) {
      if (i == j) entry = entry + algorithms::Make<T>(unit);
      At<T>(w.e, t, i, j) = entry;
      if (!algorithms::IsFinite(entry)) At<int32_t>(w.info, t) = exponential::kInfoOverflow;
    }
  });
}

}  // namespace

cudaError_t LaunchFirstScaling(cudaStream_t stream, const ExponentialWork& work) {
  return WithNumber(work.a.dtype, [&]<class T>() { return FirstScaling<T>(stream, work); });
}

cudaError_t LaunchCombinePowers(cudaStream_t stream, const ExponentialWork& work) {
  return WithNumber(work.a.dtype, [&]<class T>() { return CombinePowers<T>(stream, work); });
}

cudaError_t LaunchPrepareLastProduct(cudaStream_t stream, const ExponentialWork& work) {
  return WithNumber(work.a.dtype, [&]<class T>() { return PrepareLastProduct<T>(stream, work); });
}

cudaError_t LaunchPrepareSquaring(cudaStream_t stream, const ExponentialWork& work, int32_t done, const MatrixBatch& f,
                                  const MatrixBatch& next) {
  return WithNumber(work.a.dtype, [&]<class T>() { return PrepareSquaring<T>(stream, work, done, f, next); });
}

}  // namespace linalg::cuda
