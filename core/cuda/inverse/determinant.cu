// det and slogdet from LU factors, a thread to an item.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/inverse/launchers.h"

namespace linalg::cuda {
namespace {

template <class T>
struct Determinant {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    if (const int32_t failure = info[t](0, 0); failure != 0) {
      return Store(t, failure > 0 ? T{} : NotANumber<T>(), failure > 0 ? -INFINITY : NAN);
    }
    Complex<double> fraction{1, 0};
    int64_t exponent = 0;
    for (int64_t k = 0; k < lu.rows; ++k) {
      Complex<double> pivot = Converted<Complex<double>>(lu[t](k, k));
      exponent += Normalize(pivot);
      fraction = fraction * (pivots[t](k, 0) == k + 1 ? pivot : -pivot);
      exponent += Normalize(fraction);
    }
    if (logarithm.present) {
      const double size = kIsComplex<T> ? Modulus(fraction) : fabs(fraction.re);
      return Store(t, MakeScalar<T>(fraction.re / size, fraction.im / size),
                   fma(static_cast<double>(exponent), M_LN2, log(size)));
    }
    constexpr int64_t kPastRange = 1 << 12;
    const int power = max(-kPastRange, min(exponent, int64_t{kPastRange}));
    Store(t, MakeScalar<T>(scalbn(fraction.re, power), scalbn(fraction.im, power)), 0);
  }

  __device__ void Store(int64_t t, T value, double log_of_size) const {
    result[t](0, 0) = value;
    if (logarithm.present) logarithm[t](0, 0) = log_of_size;
  }

  Batch<T> lu;
  Batch<int32_t> pivots, info;
  Batch<T> result;
  Batch<RealOf<T>> logarithm;
};

}  // namespace

cudaError_t LaunchDeterminant(cudaStream_t stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& pivots,
                              const MatrixBatch& info, const MatrixBatch& result, const MatrixBatch& logarithm) {
  return WithDeviceScalar(lu.dtype, [&]<class T>() {
    return ForEachIndex(stream, count, 1, Determinant<T>{lu, pivots, info, result, logarithm});
  });
}

}  // namespace linalg::cuda
