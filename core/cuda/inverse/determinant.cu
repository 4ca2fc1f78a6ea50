// det and slogdet from LU factors, a thread to an item.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/inverse/launchers.h"

namespace linalg::cuda {

cudaError_t LaunchDeterminant(cudaStream_t stream, int64_t count, const MatrixBatch& lu, const MatrixBatch& pivots,
                              const MatrixBatch& info, const MatrixBatch& result, const MatrixBatch& logarithm) {
  return ForEach(stream, EachItem(count), lu.dtype, [=] __device__<class T>(int64_t t) {
    const auto store = [&](T value, double log_of_size) {
      At<T>(result, t) = value;
      if (logarithm.present) At<RealOf<T>>(logarithm, t) = log_of_size;
    };
    if (const int32_t failure = At<int32_t>(info, t); failure != 0) {
      return store(failure > 0 ? T{} : NotANumber<T>(), failure > 0 ? -INFINITY : NAN);
    }
    Complex<double> fraction{1, 0};
    int64_t exponent = 0;
    for (int64_t k = 0; k < lu.rows; ++k) {
      Complex<double> pivot = Converted<Complex<double>>(At<T>(lu, t, k, k));
      exponent += Normalize(pivot);
      fraction = fraction * (At<int32_t>(pivots, t, k) == k + 1 ? pivot : -pivot);
      exponent += Normalize(fraction);
    }
    if (logarithm.present) {
      const double size = kIsComplex<T> ? Modulus(fraction) : fabs(fraction.re);
      return store(MakeScalar<T>(fraction.re / size, fraction.im / size),
                   fma(static_cast<double>(exponent), M_LN2, log(size)));
    }
    constexpr int64_t kPastRange = 1 << 12;
    const int power = max(-kPastRange, min(exponent, int64_t{kPastRange}));
    store(MakeScalar<T>(scalbn(fraction.re, power), scalbn(fraction.im, power)), 0);
  });
}

}  // namespace linalg::cuda
