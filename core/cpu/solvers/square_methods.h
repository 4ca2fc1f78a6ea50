// The Methods of FactorThenSolve that factor a square matrix, into a kernel's working memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cpu/solvers/conditioning.h"
#include "core/cpu/solvers/dense_cholesky.h"
#include "core/cpu/solvers/dense_lu.h"
#include "core/cpu/solvers/factor_then_solve.h"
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
class LuMethod {
 public:
  static constexpr auto kInterleaved = InterleavedLu<T>::Solve;

  LuMethod(const KernelCall& call, Workspace& memory)
      : a_(call.operands[0]),
        lu_(Arrange(TakeColumnMajor<T>(memory, a_.rows, a_.rows))),
        pivots_(memory.Take<int32_t>(a_.rows)),
        scratch_(memory.Take<std::byte>(DenseLu<T>::ScratchBytes(lu_))),
        conditioning_(a_.rows, memory) {}

  double FactorCost() const { return LuCost<T>(a_); }
  double SolveCost(const MatrixBatch& b) const { return SubstitutionCost<T>(a_, b); }
  int64_t RoomSize(const MatrixBatch& /*b*/) const { return 0; }

  // Returns the `info` of lu_factor.
  int32_t FactorPlainly(Team& team, Matrix<const T> a) const {
    return DenseLu<T>::Factor(team, a, lu_, pivots_, scratch_);
  }

  // The same for a solve or an inverse, which also tells a matrix that is singular to working precision.
  int32_t Factor(Team& team, Matrix<const T> a) const {
    const int32_t info = FactorPlainly(team, a);
    return info < 0 ? info : conditioning_.OfLu(team, a, lu_, pivots_, scratch_, info);
  }

  void Solve(Team& team, const Sides<T>& sides, Transpose transpose = Transpose::kNone) const {
    DenseLu<T>::Substitute(team, lu_.Const(), pivots(), transpose, sides.b, sides.x);
  }

  Matrix<T> lu() const { return lu_; }
  Matrix<const int32_t> pivots() const { return Matrix<const int32_t>::ColumnMajor(pivots_, lu_.rows, 1); }

 private:
  // A single panel is factored where it lies if it is column-major. A larger matrix swaps faster if it is row-major.
  static Matrix<T> Arrange(Matrix<T> lu) { return lu.rows <= kSinglePanelOrder ? lu : lu.Transposed(); }

  const MatrixBatch& a_;
  Matrix<T> lu_;
  int32_t* pivots_;
  std::byte* scratch_;
  Conditioning<T> conditioning_;
};

template <class T>
class CholeskyMethod {
 public:
  static constexpr auto kInterleaved = InterleavedTriangles<T>::PositiveSolve;

  CholeskyMethod(const KernelCall& call, Workspace& memory)
      : a_(call.operands[0]),
        triangle_(StoredTriangle(*call.attributes)),
        l_(TakeColumnMajor<T>(memory, a_.rows, a_.rows)),
        conditioning_(a_.rows, memory) {}

  double FactorCost() const { return CholeskyCost<T>(a_); }
  double SolveCost(const MatrixBatch& b) const { return SubstitutionCost<T>(a_, b); }
  int64_t RoomSize(const MatrixBatch& /*b*/) const { return 0; }

  int32_t Factor(Team& team, Matrix<const T> a) const { return FactorLower(team, AsLower(triangle_, a)); }

  int32_t FactorLower(Team& team, Matrix<const T> a) const {
    const int32_t info = DenseCholesky<T>::Factor(team, a, l_);
    return info != 0 ? info : conditioning_.OfCholesky(team, l_.Const(), a);
  }

  // The matrix is its own conjugate transpose.
  void Solve(Team& team, const Sides<T>& sides, Transpose /*transpose*/ = Transpose::kNone) const {
    DenseCholesky<T>::Substitute(team, l_.Const(), sides.b, sides.x);
  }

 private:
  const MatrixBatch& a_;
  Triangle triangle_;
  Matrix<T> l_;
  Conditioning<T> conditioning_;
};

}  // namespace linalg::cpu
