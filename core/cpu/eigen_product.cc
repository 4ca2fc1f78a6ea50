// Calls the routines under Eigen's expressions, as Eigen's own BLAS library does: they take strides at run time, and
// compile in a fraction of the time.
#include "core/cpu/eigen_product.h"

#include <Eigen/Core>
#include <complex>

namespace linalg::cpu {
namespace {

using Eigen::ColMajor;
using Eigen::Index;
using Eigen::RowMajor;

template <int kOrder, class T>
Index OuterStride(const Matrix<T>& matrix) {
  return kOrder == ColMajor ? matrix.col_stride : matrix.row_stride;
}

// For a column-major `a`, y is contiguous; for a row-major one, x is.
template <int kOrder, class T>
void Gemv(T alpha, Matrix<const T> a, Matrix<const T> x, Matrix<T> y) {
  using MatrixMapper = Eigen::internal::const_blas_data_mapper<T, Index, kOrder>;
  using VectorMapper = Eigen::internal::const_blas_data_mapper<T, Index, kOrder == ColMajor ? RowMajor : ColMajor>;
  Eigen::internal::general_matrix_vector_product<Index, T, MatrixMapper, kOrder, false, T, VectorMapper, false>::run(
      a.rows, a.cols, MatrixMapper(a.data, OuterStride<kOrder>(a)), VectorMapper(x.data, x.row_stride), y.data,
      kOrder == ColMajor ? 1 : y.row_stride, alpha);
}

// False if the strides suit neither form.
template <class T>
bool TryGemv(T alpha, Matrix<const T> a, Matrix<const T> x, Matrix<T> y) {
  if (a.cols > 1 && a.HasContiguousRows() && x.HasContiguousColumns()) {
    Gemv<RowMajor>(alpha, a, x, y);
  } else if (a.HasContiguousColumns() && y.HasContiguousColumns()) {
    Gemv<ColMajor>(alpha, a, x, y);
  } else {
    return false;
  }
  return true;
}

// c is column-major.
template <int kOrderA, int kOrderB, class T>
void Gemm(T alpha, Matrix<const T> a, Matrix<const T> b, Matrix<T> c) {
  Eigen::internal::gemm_blocking_space<ColMajor, T, T, Eigen::Dynamic, Eigen::Dynamic, Eigen::Dynamic> blocking(
      c.rows, c.cols, a.cols, /*num_threads=*/1, /*l3_blocking=*/true);
  Eigen::internal::general_matrix_matrix_product<Index, T, kOrderA, false, T, kOrderB, false, ColMajor, 1>::run(
      c.rows, c.cols, a.cols, a.data, OuterStride<kOrderA>(a), b.data, OuterStride<kOrderB>(b), c.data, 1, c.col_stride,
      alpha, blocking);
}

}  // namespace

template <class T>
void AddEigenProduct(T alpha, Matrix<const T> a, Matrix<const T> b, Matrix<T> c) {
  if (c.cols == 1 && TryGemv(alpha, a, b, c)) return;
  if (c.rows == 1 && TryGemv(alpha, b.Transposed(), a.Transposed(), c.Transposed())) return;
  if (!c.HasContiguousColumns()) return AddEigenProduct(alpha, b.Transposed(), a.Transposed(), c.Transposed());
  if (a.HasContiguousColumns()) {
    (b.HasContiguousColumns() ? Gemm<ColMajor, ColMajor, T> : Gemm<ColMajor, RowMajor, T>)(alpha, a, b, c);
  } else {
    (b.HasContiguousColumns() ? Gemm<RowMajor, ColMajor, T> : Gemm<RowMajor, RowMajor, T>)(alpha, a, b, c);
  }
}

template <class T>
using Signature = void(T, Matrix<const T>, Matrix<const T>, Matrix<T>);
template Signature<float> AddEigenProduct;
template Signature<double> AddEigenProduct;
template Signature<std::complex<float>> AddEigenProduct;
template Signature<std::complex<double>> AddEigenProduct;

}  // namespace linalg::cpu
