// Kernels in which each thread computes one element of the result.
#include "core/cuda/kernels/grid.cuh"
#include "core/cuda/kernels/half.cuh"
#include "core/cuda/kernels/launchers.h"

namespace linalg::cuda {
namespace {

// Leaves `value` alone for a factor of 1: a complex product would turn its Inf into NaN.
template <class T>
__device__ T Scaled(T factor, T value) {
  return factor == MakeScalar<T>(1) ? value : factor * value;
}

template <class T>
struct AddElement {
  __device__ static T Term(const Batch<T>& coefficients, const Batch<T>& values, int64_t t, int64_t i, int64_t j) {
    const T value = values.Load(t, i, j);
    if (!coefficients.present) return value;
    const T coefficient = coefficients.Load(t, i, j);
    return IsZero(coefficient) ? T{} : Scaled(coefficient, value);
  }

  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    result[t](i, j) = Term(alpha, a, t, i, j) + Term(beta, b, t, i, j);
  }

  Batch<T> a, b, alpha, beta, result;
};

template <class T, class Result>
struct MultiplyElement {
  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    StoreRounded(Widen(a.Load(t, i, j)) * Widen(b.Load(t, i, j)), result[t](i, j));
  }

  Batch<T> a, b;
  Batch<Result> result;
};

template <class T, class Result>
struct ProductElement {
  using Sum = Widened<T>;

  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    Sum sum{};
    if (!IsZero(alpha) && a.cols > 0) {
#pragma unroll 4
      for (int k = 0; k < a.cols; ++k) sum = sum + Widen(a.Load(t, i, k)) * Widen(b.Load(t, k, j));
      sum = Scaled(alpha, sum);
    }
    if (!IsZero(beta)) sum = sum + Scaled(beta, Widen(c.Load(t, i, j)));
    StoreRounded(sum, result[t](i, j));
  }

  Sum alpha, beta;
  Batch<T> a, b;
  Batch<Result> c, result;
};

}  // namespace

cudaError_t LaunchAdd(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                      const MatrixBatch& alpha, const MatrixBatch& beta, const MatrixBatch& result) {
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    return ForEachElement(stream, count, result, AddElement<typename decltype(tag)::Type>{a, b, alpha, beta, result});
  });
}

cudaError_t LaunchMultiply(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                           const MatrixBatch& result) {
  return WithDeviceScalar<kProductDTypes>(a.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return result.dtype == a.dtype
               ? ForEachElement(stream, count, result, MultiplyElement<T, T>{a, b, result})
               : ForEachElement(stream, count, result, MultiplyElement<T, Widened<T>>{a, b, result});
  });
}

cudaError_t LaunchPlainProduct(cudaStream_t stream, int64_t count, std::complex<double> alpha, const MatrixBatch& a,
                               const MatrixBatch& b, std::complex<double> beta, const MatrixBatch& c,
                               const MatrixBatch& result) {
  return WithDeviceScalar<kProductDTypes>(a.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    using Sum = Widened<T>;
    const Sum sum_alpha = MakeScalar<Sum>(alpha.real(), alpha.imag());
    const Sum sum_beta = MakeScalar<Sum>(beta.real(), beta.imag());
    return result.dtype == a.dtype
               ? ForEachElement(stream, count, result, ProductElement<T, T>{sum_alpha, sum_beta, a, b, c, result})
               : ForEachElement(stream, count, result, ProductElement<T, Sum>{sum_alpha, sum_beta, a, b, c, result});
  });
}

}  // namespace linalg::cuda
