#include "tests/conformance/lapack.h"

#include <algorithm>
#include <stdexcept>
#include <string>

extern "C" {
void sgetrf_(const int* m, const int* n, float* a, const int* lda, int* ipiv, int* info);
void dgetrf_(const int* m, const int* n, double* a, const int* lda, int* ipiv, int* info);
void zgeqrf_(const int* m, const int* n, std::complex<double>* a, const int* lda, std::complex<double>* tau,
             std::complex<double>* work, const int* lwork, int* info);
void zlaswp_(const int* n, std::complex<double>* a, const int* lda, const int* k1, const int* k2, const int* ipiv,
             const int* incx);

// LAPACK's own handler of bad arguments ends the process with status 0, which would pass for success.
void xerbla_(const char* routine, const int* argument, size_t length) {
  throw std::logic_error(std::string(routine, length) + " refused argument " + std::to_string(*argument));
}
}

namespace linalg::conformance {
namespace {

template <class T>
LapackFactors Getrf(const Tensor& a, void (*getrf)(const int*, const int*, T*, const int*, int*, int*)) {
  const int m = a.rows();
  const int n = a.cols();
  const int lda = std::max(m, 1);
  std::vector<T> columns;
  for (const Scalar value : a.After(Transpose::kTranspose).values) columns.push_back(value.real());
  LapackFactors factors{.pivots = std::vector<int>(std::min(m, n))};
  getrf(&m, &n, columns.data(), &lda, factors.pivots.data(), &factors.info);
  factors.lu = Tensor::Generate(a.dtype, a.shape, [&](int64_t, int64_t i, int64_t j) { return columns[j * m + i]; });
  return factors;
}

}  // namespace

LapackFactors LapackGetrf(const Tensor& a) {
  return a.dtype == DType::kFloat32 ? Getrf(a, sgetrf_) : Getrf(a, dgetrf_);
}

// The complex routine gives a real matrix the reflectors that the real one does.
LapackReflectors LapackGeqrf(const Tensor& a) {
  Tensor columns = a.After(Transpose::kTranspose);
  const int m = a.rows();
  const int n = a.cols();
  std::vector<Scalar> tau(std::min(m, n));
  std::vector<Scalar> work(n);
  int info = 0;
  zgeqrf_(&m, &n, columns.values.data(), &m, tau.data(), work.data(), &n, &info);
  return {Tensor::Of(a.dtype, columns.shape, columns.values), Tensor::Of(a.dtype, {std::ssize(tau)}, tau)};
}

// Swaps do no arithmetic, so the widest routine serves every dtype.
Tensor LapackLaswp(const Tensor& a, int k1, int k2, const std::vector<int>& pivots, int increment) {
  Tensor columns = a.After(Transpose::kTranspose);
  const int n = a.cols();
  const int lda = a.rows();
  zlaswp_(&n, columns.values.data(), &lda, &k1, &k2, pivots.data(), &increment);
  return columns.After(Transpose::kTranspose);
}

}  // namespace linalg::conformance
