// inverse, det and slogdet.
#include <optional>

#include "core/cuda/factor_stage.h"
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/small_systems.h"
#include "core/cuda/status.h"
#include "core/ops/registry.h"

namespace linalg::cuda {
namespace {

class Inverse {
 public:
  // Solving A' X' = I makes the residual small on the left, as LAPACK's is.
  Inverse(const KernelCall& call, Scratch& scratch, const KernelTable& table) : call_(call) {
    const MatrixBatch& a = call.operands[0];
    if (IsSmallSquare(a)) return;
    // The identity is constant along its diagonals, so a vector holds it.
    diagonals_ = scratch.TakeMatrices(a.dtype, 1, 2 * a.rows + 1, 1);
    MatrixBatch identity = Rows(diagonals_, a.rows, a.rows);
    identity.cols = a.cols;
    identity.col_stride = -1;
    factoring_.emplace(table, FactorStage::Method::kLu, call.count, a, scratch);
    solving_.emplace(
        factoring_->Solver(Transpose::kTranspose, call.count, identity, call.results[0].Transposed(), scratch));
  }

  absl::Status Run(CudaLane& lane) const {
    if (!factoring_ || !solving_) {
      return Check(
          LaunchSmallInverse(lane.stream(), call_.count, call_.operands[0], call_.results[0], call_.results[1]));
    }
    LINALG_RETURN_IF_ERROR(Check(LaunchUnitVector(lane.stream(), diagonals_, diagonals_.rows / 2)));
    LINALG_RETURN_IF_ERROR(factoring_->Run(lane, call_));
    LINALG_RETURN_IF_ERROR(solving_->Run(lane, call_));
    return Check(LaunchCopy(lane.stream(), call_.count, factoring_->info(), call_.results[1]));
  }

 private:
  const KernelCall& call_;
  // Unset where one kernel does it all.
  MatrixBatch diagonals_;
  std::optional<FactorStage> factoring_;
  std::optional<Delegate> solving_;
};

class Determinant {
 public:
  Determinant(const KernelCall& call, Scratch& scratch, const KernelTable& table)
      : call_(call), factoring_(table, FactorStage::Method::kLu, call.count, call.operands[0], scratch) {}

  absl::Status Run(CudaLane& lane) const {
    LINALG_RETURN_IF_ERROR(factoring_.Run(lane, call_));
    const MatrixBatch logarithm = call_.results.size() == 3 ? call_.results[1] : MatrixBatch{.present = false};
    LINALG_RETURN_IF_ERROR(
        Check(LaunchDeterminant(lane.stream(), call_.count, factoring_.factors(), factoring_.pivots(),
                                factoring_.info(), call_.results[0], logarithm)));
    return Check(LaunchCopy(lane.stream(), call_.count, factoring_.info(), call_.results.back()));
  }

 private:
  const KernelCall& call_;
  FactorStage factoring_;
};

}  // namespace

void AddInverseKernels(KernelTable& table) {
  AddKernels<Inverse>(table, InverseOperation(), table);
  AddKernels<Determinant>(table, DetOperation(), table);
  AddKernels<Determinant>(table, SlogdetOperation(), table);
}

}  // namespace linalg::cuda
