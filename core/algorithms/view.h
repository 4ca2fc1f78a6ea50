// How the shared algorithms address a matrix.
#pragma once

#include <cstdint>

#include "core/algorithms/number.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::algorithms {

// In working memory, where 32 bits are enough and much faster on a GPU.
template <class T, class Index = int>
struct View {
  LINALG_INLINE T& operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }
  LINALG_INLINE View From(Index i, Index j) const { return {&(*this)(i, j), row_stride, col_stride}; }
  LINALG_INLINE View Transposed() const { return {data, col_stride, row_stride}; }

  T* data;
  Index row_stride;
  Index col_stride;
};

// One item of a kernel's operand or result.
template <class T>
class Item {
 public:
  LINALG_INLINE Item(const MatrixBatch& batch, int64_t item)
      : view_{static_cast<T*>(batch.data) + item * batch.item_stride, batch.row_stride, batch.col_stride},
        conjugate_(batch.conjugate) {}

  LINALG_INLINE T Get(int64_t i = 0, int64_t j = 0) const {
    if constexpr (kIsComplex<T>) {
      if (conjugate_) return Conj(view_(i, j));
    }
    return view_(i, j);
  }
  LINALG_INLINE void Set(int64_t i, int64_t j, T value) const { view_(i, j) = value; }

 private:
  View<T, int64_t> view_;
  bool conjugate_;
};

}  // namespace linalg::algorithms
