// Calls the routines under Eigen's expressions, as Eigen's own BLAS library does: they take strides at run time, and
// compile in a fraction of the time.
#include "core/cpu/products/eigen_gemv.h"

#include <Eigen/Core>
#include <complex>

#include "core/cpu/tile_buffer.h"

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

template <class T>
void CopyColumn(Matrix<const T> from, Matrix<T> to) {
  for (int64_t i = 0; i < from.rows; ++i) to(i, 0) = from(i, 0);
}

}  // namespace

template <class T>
void AddGemv(T alpha, Matrix<const T> a, Matrix<const T> x, Matrix<T> y) {
  const bool by_rows = a.cols > 1 ? a.HasContiguousRows() : !a.HasContiguousColumns();
  if (by_rows && x.HasContiguousColumns()) return Gemv<RowMajor>(alpha, a, x, y);
  if (!by_rows && y.HasContiguousColumns()) return Gemv<ColMajor>(alpha, a, x, y);
  const int64_t length = by_rows ? x.rows : y.rows;
  TileBuffer<T> buffer(length);
  const auto contiguous = Matrix<T>::ColumnMajor(buffer.data(), length, 1);
  if (by_rows) {
    CopyColumn(x, contiguous);
    Gemv<RowMajor>(alpha, a, contiguous.Const(), y);
  } else {
    CopyColumn(y.Const(), contiguous);
    Gemv<ColMajor>(alpha, a, x, contiguous);
    CopyColumn(contiguous.Const(), y);
  }
}

template <class T>
using Signature = void(T, Matrix<const T>, Matrix<const T>, Matrix<T>);
template Signature<float> AddGemv;
template Signature<double> AddGemv;
template Signature<std::complex<float>> AddGemv;
template Signature<std::complex<double>> AddGemv;

}  // namespace linalg::cpu
