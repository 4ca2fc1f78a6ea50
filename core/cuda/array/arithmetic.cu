// Arithmetic element by element.
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/half.cuh"

namespace linalg::cuda {
namespace {

template <class T, class Index>
__device__ T CoefficientAt(const Batch<T>& coefficients, Place<Index> at) {
  return coefficients.present ? coefficients.Load(at) : MakeScalar<T>(1);
}

template <class T>
__device__ T Term(T coefficient, T value) {
  return IsZero(coefficient) ? T{} : Scaled(coefficient, value);
}

template <class T>
struct Sum {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    return Term(CoefficientAt(alpha, at), a.Load(at)) + Term(CoefficientAt(beta, at), b.Load(at));
  }

  Batch<T> a, b, alpha, beta;
};

bool IsOneRunOfPacks(const MatrixBatch& batch, const MatrixBatch& like, int64_t count) {
  const bool by_columns = RunsDownColumns(like);
  return IsDense(by_columns ? batch.Transposed() : batch, count) && IsAlignedForPacks(batch.data) && !batch.conjugate;
}

bool IsOneNumber(const MatrixBatch& batch, int64_t count) { return !batch.present || ReachOf(batch, count) == 0; }

// The usual sum, which needs no arithmetic on indices: two runs of `total` elements, and one coefficient for each.
template <class T>
__global__ __launch_bounds__(kElementThreads) void RunSumKernel(int64_t total, Sum<T> sum, T* result) {
  constexpr int kWidth = Pack<T>::kWidth;
  const T alpha = CoefficientAt(sum.alpha, Place<int32_t>{});
  const T beta = CoefficientAt(sum.beta, Place<int32_t>{});
  const int64_t first = (int64_t{blockIdx.x} * kElementThreads + threadIdx.x) * kWidth;
  const T* const a = sum.a[0].data + first;
  const T* const b = sum.b[0].data + first;
  if (first + kWidth > total) {
    for (int w = 0; first + w < total; ++w) result[first + w] = Term(alpha, a[w]) + Term(beta, b[w]);
    return;
  }
  Pack<T> sums = *reinterpret_cast<const Pack<T>*>(a);
  const Pack<T> addends = *reinterpret_cast<const Pack<T>*>(b);
#pragma unroll
  for (int w = 0; w < kWidth; ++w) sums.at[w] = Term(alpha, sums.at[w]) + Term(beta, addends.at[w]);
  *reinterpret_cast<Pack<T>*>(result + first) = sums;
}

template <class T, class Result>
struct Product {
  template <class Index>
  __device__ Result operator()(Place<Index> at) const {
    return Rounded<Result>(Widen(a.Load(at)) * Widen(b.Load(at)));
  }

  Batch<T> a, b;
};

template <class T>
struct Multiple {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    return Rounded<T>(IsZero(factor) ? Widened<T>{} : Scaled(factor, Widen(a.Load(at))));
  }

  Widened<T> factor;
  Batch<T> a;
};

}  // namespace

cudaError_t LaunchAdd(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                      const MatrixBatch& alpha, const MatrixBatch& beta, const MatrixBatch& result) {
  return WithDeviceScalar(a.dtype, [&]<class T>() {
    const Sum<T> sum{a, b, alpha, beta};
    const int64_t total = count * result.rows * result.cols;
    const auto is_run = [&](const MatrixBatch& batch) { return IsOneRunOfPacks(batch, result, count); };
    if (total == 0 || !is_run(a) || !is_run(b) || !is_run(result) || !IsOneNumber(alpha, count) ||
        !IsOneNumber(beta, count)) {
      return MapElements<T>(stream, count, result, {a, b, alpha, beta}, sum);
    }
    return LaunchKernel(RunSumKernel<T>, DivideRoundingUp(total, kElementThreads * Pack<T>::kWidth), kElementThreads, 0,
                        stream, total, sum, result.item<T>(0));
  });
}

cudaError_t LaunchMultiply(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                           const MatrixBatch& result) {
  return WithProductScalars(a.dtype, result.dtype, [&]<class T, class Result>() {
    return MapElements<Result>(stream, count, result, {a, b}, Product<T, Result>{a, b});
  });
}

cudaError_t LaunchKron(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                       const MatrixBatch& result) {
  return MapTyped(stream, count, result, {a, b}, [=] __device__<class T, class Index>(Place<Index> at) {
    const auto rows = static_cast<Index>(b.rows);
    const auto cols = static_cast<Index>(b.cols);
    return Batch<T>(a).Load(Place<Index>{at.t, at.i / rows, at.j / cols}) *
           Batch<T>(b).Load(Place<Index>{at.t, at.i % rows, at.j % cols});
  });
}

cudaError_t LaunchScale(cudaStream_t stream, int64_t count, std::complex<double> factor, const MatrixBatch& a,
                        const MatrixBatch& result) {
  return WithDeviceScalar<kProductDTypes>(result.dtype, [&]<class T>() {
    return MapElements<T>(stream, count, result, {a},
                          Multiple<T>{MakeScalar<Widened<T>>(factor.real(), factor.imag()), a});
  });
}

cudaError_t LaunchUnitVector(cudaStream_t stream, const MatrixBatch& vector, int64_t row) {
  return ForEach(stream, Indices(1, vector.rows), vector.dtype,
                 [=] __device__<class T>(int64_t t, int64_t i) { At<T>(vector, t, i) = MakeReal<T>(i == row); });
}

cudaError_t LaunchSumOfItems(cudaStream_t stream, int64_t count, const MatrixBatch& items, const MatrixBatch& sum) {
  return ForEach(stream, Elements(1, sum), sum.dtype, [=] __device__<class T>(int64_t, int64_t i, int64_t j) {
    T total{};
#pragma unroll 8
    for (int64_t t = 0; t < count; ++t) total = total + At<T>(items, t, i, j);
    At<T>(sum, 0, i, j) = total;
  });
}

}  // namespace linalg::cuda
