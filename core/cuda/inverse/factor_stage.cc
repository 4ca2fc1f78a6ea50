#include "core/cuda/inverse/factor_stage.h"

namespace linalg::cuda {

FactorStage::FactorStage(const KernelTable& table, Method method, int64_t count, const MatrixBatch& a, Scratch& scratch)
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

Delegate FactorStage::Solver(Transpose op, int64_t count, const MatrixBatch& b, const MatrixBatch& x,
                             Scratch& scratch) const {
  MatrixBatch info = scratch.TakeMatrices(DType::kInt32, count, 1, 1);
  info.present = false;
  if (method_ == Method::kCholesky) {
    return {table_, "cholesky_solve", {count, {factors_, b}, {x, info}}, scratch};
  }
  return {table_, "lu_solve", {count, {factors_, pivots_, b}, {x, info}, Attributes().Set("trans", op)}, scratch};
}

SingularityCheck FactorStage::Checker(int64_t count, Scratch& scratch) const {
  return {count, {method_ == Method::kCholesky, a_, factors_, pivots_}, Screen::kNone, scratch};
}

}  // namespace linalg::cuda
