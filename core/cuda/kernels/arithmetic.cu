// Arithmetic element by element.
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/half.cuh"
#include "core/cuda/kernels/launchers.h"

namespace linalg::cuda {
namespace {

template <class T>
struct Sum {
  template <class Index>
  __device__ static T Term(const Batch<T>& coefficients, const Batch<T>& values, Place<Index> at) {
    const T value = values.Load(at);
    const T coefficient = coefficients.present ? coefficients.Load(at) : MakeScalar<T>(1);
    return IsZero(coefficient) ? T{} : Scaled(coefficient, value);
  }

  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    return Term(alpha, a, at) + Term(beta, b, at);
  }

  Batch<T> a, b, alpha, beta;
};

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
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, result, {a, b, alpha, beta}, Sum<T>{a, b, alpha, beta});
  });
}

cudaError_t LaunchMultiply(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                           const MatrixBatch& result) {
  return WithProductScalars(a.dtype, result.dtype, [&](auto tag, auto result_tag) {
    using Result = typename decltype(result_tag)::Type;
    return MapElements<Result>(stream, count, result, {a, b}, Product<typename decltype(tag)::Type, Result>{a, b});
  });
}

cudaError_t LaunchScale(cudaStream_t stream, int64_t count, std::complex<double> factor, const MatrixBatch& a,
                        const MatrixBatch& result) {
  return WithDeviceScalar<kProductDTypes>(result.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, result, {a},
                          Multiple<T>{MakeScalar<Widened<T>>(factor.real(), factor.imag()), a});
  });
}

}  // namespace linalg::cuda
