#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/tensor/dtype.h"

namespace linalgd {
class SparsePattern;
}

namespace linalgd::load {

using Scalar = std::complex<double>;

// A view of one dense row-major item of any dtype. A vector is a column.
struct Matrix {
  Scalar operator()(int64_t row, int64_t col = 0) const {
    return linalg::WithScalar(dtype, [&]<class T>() -> Scalar {
      const T element = reinterpret_cast<const T*>(data)[row * cols + col];
      if constexpr (IsComplex(linalg::DTypeOf<T>())) {
        return element;
      } else {
        return static_cast<double>(element);
      }
    });
  }

  // A real dtype takes the real part.
  void Set(int64_t row, int64_t col, Scalar value) const {
    linalg::WithScalar(dtype, [&]<class T>() {
      T& element = reinterpret_cast<T*>(data)[row * cols + col];
      if constexpr (IsComplex(linalg::DTypeOf<T>())) {
        element = static_cast<T>(value);
      } else {
        element = static_cast<T>(value.real());
      }
    });
  }

  std::vector<Scalar> Column(int64_t col) const {
    std::vector<Scalar> column(rows);
    for (int64_t row = 0; row < rows; ++row) column[row] = (*this)(row, col);
    return column;
  }

  linalg::DType dtype = linalg::DType::kFloat64;
  int64_t rows = 1;
  int64_t cols = 1;
  std::byte* data = nullptr;
  const SparsePattern* pattern = nullptr;  // If this vector is the values of a sparse matrix.
};

}  // namespace linalgd::load
