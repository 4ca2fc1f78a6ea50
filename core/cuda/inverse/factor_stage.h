#pragma once

#include <cstdint>

#include "core/cuda/delegate.h"
#include "core/cuda/inverse/singularity_check.h"
#include "core/ops/solvers/triangles.h"

namespace linalg::cuda {

// Factors square matrices into scratch, as the first stage of an operation; only once if they are broadcast.
class FactorStage {
 public:
  enum class Method { kLu, kCholesky };  // The latter reads the lower triangle.

  FactorStage(const KernelTable& table, Method method, int64_t count, const MatrixBatch& a, Scratch& scratch)
      : table_(table),
        method_(method),
        count_(DistinctItems(a, count)),
        a_(a),
        factors_(TakeRowMajor(scratch, a.dtype, count_, a.rows, a.cols)),
        pivots_(scratch.TakeMatrices(DType::kInt32, count_, method == Method::kLu ? a.rows : 0, 1)),
        info_(scratch.TakeMatrices(DType::kInt32, count_, 1, 1)),
        factoring_(method == Method::kLu
                       ? Delegate(table, "lu_factor", {count_, {AsStored(a)}, {factors_, pivots_, info_}}, scratch)
                       : Delegate(table, "cholesky", {count_, {AsStored(a)}, {factors_, info_}}, scratch)) {
    factors_.conjugate = a.conjugate;  // The factors of conj(A) are the conjugates of A's.
  }

  absl::Status Run(CudaStream& stream, const KernelCall& whole) const { return factoring_.Run(stream, whole); }

  // A later stage, which solves op(A) x = b. For kCholesky, `op` is not kTranspose.
  Delegate Solver(Transpose op, int64_t count, const MatrixBatch& b, const MatrixBatch& x, Scratch& scratch) const {
    MatrixBatch info = scratch.TakeMatrices(DType::kInt32, count, 1, 1);
    info.present = false;
    if (method_ == Method::kCholesky) {
      return {table_, "cholesky_solve", {count, {factors_, b}, {x, info}}, scratch};
    }
    return {table_, "lu_solve", {count, {factors_, pivots_, b}, {x, info}, Attributes().Set("trans", op)}, scratch};
  }

  // The last stage, for an operation that solves.
  SingularityCheck Checker(int64_t count, Scratch& scratch) const {
    return {count, {method_ == Method::kCholesky, a_, factors_, pivots_}, Screen::kNone, scratch};
  }

  // Filled by Run().
  const MatrixBatch& factors() const { return factors_; }
  const MatrixBatch& pivots() const { return pivots_; }
  const MatrixBatch& info() const { return info_; }

 private:
  const KernelTable& table_;
  Method method_;
  int64_t count_;
  MatrixBatch a_, factors_, pivots_, info_;
  Delegate factoring_;
};

}  // namespace linalg::cuda
