// inverse, det and slogdet.
#include <optional>

#include "core/backend/in_double.h"
#include "core/cuda/array/launchers.h"
#include "core/cuda/inverse/factor_stage.h"
#include "core/cuda/inverse/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/status.h"

namespace linalg::cuda {
namespace {

class Inverse {
 public:
  Inverse(const KernelCall& call, Scratch& scratch, const KernelTable& table)
      : call_(call), check_(Plan(scratch, table)) {}

  absl::Status Run(CudaStream& stream) const {
    const MatrixBatch& x = call_.results[0];
    const MatrixBatch& info = call_.results[1];
    if (!factoring_ || !solving_) {
      LINALG_RETURN_IF_ERROR(Check(LaunchSmallInverse(stream, call_.count, call_.operands[0], x, info)));
      return check_.Run(stream, info);
    }
    LINALG_RETURN_IF_ERROR(Check(LaunchUnitVector(stream, diagonals_, diagonals_.rows / 2)));
    LINALG_RETURN_IF_ERROR(factoring_->Run(stream, call_));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, factoring_->info(), info)));
    LINALG_RETURN_IF_ERROR(check_.Run(stream, info));
    LINALG_RETURN_IF_ERROR(Check(LaunchBalanceColumns(stream, DistinctItems(powers_, call_.count),
                                                      factoring_->factors(), factoring_->info(), powers_)));
    LINALG_RETURN_IF_ERROR(solving_->Run(stream, call_));
    return Check(LaunchUnbalanceRows(stream, call_.count, powers_, x));
  }

 private:
  // Solving A' X' = I makes the residual small on the left, as LAPACK's is.
  SingularityCheck Plan(Scratch& scratch, const KernelTable& table) {
    const MatrixBatch& a = call_.operands[0];
    if (IsSmallSquare(a)) return {call_.count, {.a = a, .x = call_.results[0]}, Screen::kDone, scratch};
    // The identity is constant along its diagonals, so a vector holds it.
    diagonals_ = scratch.TakeMatrices(a.dtype, 1, 2 * a.rows + 1, 1);
    MatrixBatch identity = Rows(diagonals_, a.rows, a.rows);
    identity.cols = a.cols;
    identity.col_stride = -1;
    powers_ = scratch.TakeMatrices(DType::kInt32, DistinctItems(a, call_.count), a.rows, 1);
    const FactorStage& factoring = factoring_.emplace(table, FactorStage::Method::kLu, call_.count, a, scratch);
    solving_.emplace(
        factoring.Solver(Transpose::kTranspose, call_.count, identity, call_.results[0].Transposed(), scratch));
    return factoring.Checker(call_.count, scratch);
  }

  const KernelCall& call_;
  // Unset where one kernel does it all.
  MatrixBatch diagonals_, powers_;
  std::optional<FactorStage> factoring_;
  std::optional<Delegate> solving_;
  SingularityCheck check_;
};

class Determinant {
 public:
  Determinant(const KernelCall& call, Scratch& scratch, const KernelTable& table)
      : call_(call), factoring_(table, FactorStage::Method::kLu, call.count, call.operands[0], scratch) {}

  absl::Status Run(CudaStream& stream) const {
    LINALG_RETURN_IF_ERROR(factoring_.Run(stream, call_));
    const MatrixBatch logarithm = call_.results.size() == 3 ? call_.results[1] : MatrixBatch{.present = false};
    LINALG_RETURN_IF_ERROR(Check(LaunchDeterminant(stream, call_.count, factoring_.factors(), factoring_.pivots(),
                                                   factoring_.info(), call_.results[0], logarithm)));
    return Check(LaunchCopy(stream, call_.count, factoring_.info(), call_.results.back()));
  }

 private:
  const KernelCall& call_;
  FactorStage factoring_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<Inverse>("inverse", registry.table);
  registry.Add<Determinant>("det", registry.table);
  registry.Add<Determinant>("slogdet", registry.table);
  ComputeInDouble(registry.table, "det", tuning::kWidenedBytes);
  ComputeInDouble(registry.table, "slogdet", tuning::kWidenedBytes);
});

}  // namespace
}  // namespace linalg::cuda
