// The LU factors of one square matrix at a time, in a kernel's working memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cpu/item_by_item.h"
#include "core/cpu/solvers/conditioning.h"
#include "core/cpu/solvers/dense_lu.h"
#include "core/ops/solvers/lu.h"

namespace linalg::cpu {

// Small factorizations are bound by their passes over the matrix, not by their flops.
template <class T>
double LuCost(const MatrixBatch& a) {
  return FactorFlops(DTypeOf<T>(), a.rows, a.cols) + 8 * PassCost(a);
}

// With both triangles of `factors`.
template <class T>
double SubstitutionCost(const MatrixBatch& factors, const MatrixBatch& b) {
  return SubstitutionFlops(DTypeOf<T>(), factors.rows, b.cols) + 2 * PassCost(factors) + 8 * PassCost(b);
}

template <class T>
class LuFactors {
 public:
  LuFactors(int64_t n, Workspace& memory)
      : lu_(Arrange(memory.Take<T>(n * n), n)),
        pivots_(memory.Take<int32_t>(n)),
        scratch_(memory.Take<std::byte>(DenseLu<T>::ScratchBytes(lu_))),
        conditioning_(n, memory) {}

  // Returns `info`.
  int32_t Factor(Team& team, Matrix<const T> a) const { return DenseLu<T>::Factor(team, a, lu_, pivots_, scratch_); }

  // The same for a solve or an inverse, which also tells a matrix that is singular to working precision.
  int32_t FactorAndJudge(Team& team, Matrix<const T> a) const {
    const int32_t info = Factor(team, a);
    return info < 0 ? info : conditioning_.OfLu(team, a, lu_, pivots_, scratch_, info);
  }

  Matrix<const T> lu() const { return lu_.Const(); }
  Matrix<T> mutable_lu() const { return lu_; }
  Matrix<const int32_t> pivots() const { return Matrix<const int32_t>::ColumnMajor(pivots_, lu_.rows, 1); }

 private:
  // A single panel is factored where it lies if it is column-major. A larger matrix swaps faster if it is row-major.
  static Matrix<T> Arrange(T* data, int64_t n) {
    const auto factors = Matrix<T>::ColumnMajor(data, n, n);
    return n <= kSinglePanelOrder ? factors : factors.Transposed();
  }

  Matrix<T> lu_;
  int32_t* pivots_;
  std::byte* scratch_;
  Conditioning<T> conditioning_;
};

}  // namespace linalg::cpu
