// solve_with_report and positive_solve_with_report.
#include "core/ops/report.h"

#include <optional>

#include "core/cuda/factor_stage.h"
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/small_systems.h"
#include "core/cuda/status.h"
#include "core/ops/registry.h"

namespace linalg::cuda {
namespace {

using Method = FactorStage::Method;

// The condition numbers of matrices that have been factored.
class ConditionEstimate {
 public:
  ConditionEstimate(const FactorStage& factoring, int64_t count, Scratch& scratch)
      : count_(DistinctItems(factoring.info(), count)),
        right_side_(scratch.TakeMatrices(factoring.factors().dtype, count_, factoring.factors().rows, 1)),
        solution_(scratch.TakeMatrices(right_side_.dtype, count_, right_side_.rows, 1)),
        estimates_(scratch.TakeMatrices(DType::kFloat64, count_, 1, 1)),
        solving_(factoring.Solver(Transpose::kNone, count_, right_side_, solution_, scratch)),
        solving_adjoint_(factoring.Solver(Transpose::kConjugateTranspose, count_, right_side_, solution_, scratch)) {}

  absl::Status Run(CudaLane& lane, const KernelCall& call, const SolvedSystems& systems,
                   const MatrixBatch& norms) const {
    const auto step = [&](HagerStep which) {
      return Check(LaunchHagerStep(lane.stream(), count_, which, norms, solution_, right_side_, estimates_));
    };
    const auto solve_and_step = [&](const Delegate& solving, HagerStep which) {
      LINALG_RETURN_IF_ERROR(solving.Run(lane, call));
      return step(which);
    };
    LINALG_RETURN_IF_ERROR(step(HagerStep::kStart));
    LINALG_RETURN_IF_ERROR(solve_and_step(solving_, HagerStep::kAfterProbe));
    for (int round = 0; round < kConditionRounds; ++round) {
      LINALG_RETURN_IF_ERROR(solve_and_step(solving_adjoint_, HagerStep::kAfterAdjoint));
      LINALG_RETURN_IF_ERROR(solve_and_step(solving_, HagerStep::kAfterUnitVector));
    }
    return Check(LaunchWriteRcond(lane.stream(), call.count, systems, estimates_));
  }

 private:
  int64_t count_;
  MatrixBatch right_side_, solution_, estimates_;
  Delegate solving_, solving_adjoint_;
};

// The norms of the matrices, and the backward errors. Residuals are one product, for which a Hermitian matrix is
// completed, unless it has only one column to meet.
class Residuals {
 public:
  Residuals(const KernelTable& table, Method method, int64_t count, const SolvedSystems& systems, Scratch& scratch)
      : matrices_(DistinctItems(systems.a, count)),
        reads_triangle_(method == Method::kCholesky && systems.b.cols == 1 && matrices_ == count),
        completes_(method == Method::kCholesky && !reads_triangle_),
        a_(completes_ ? TakeRowMajor(scratch, systems.a.dtype, matrices_, systems.a.rows, systems.a.cols) : systems.a),
        norms_(scratch.TakeMatrices(DType::kFloat64, matrices_, 1, 1)),
        errors_(scratch.TakeMatrices(DType::kFloat64, count, 1, 1)),
        residuals_(TakeRowMajor(scratch, a_.dtype, count, systems.b.rows, systems.b.cols)) {
    if (reads_triangle_ || residuals_.rows == 0 || residuals_.cols == 0) return;
    const auto scalars = Attributes().Set("alpha", -1.0).Set("beta", 1.0);
    product_.emplace(table, GemmOperation(),
                     Delegate::Arguments{count, {a_, systems.x, systems.b}, {residuals_}, scalars}, scratch);
  }

  absl::Status Run(CudaLane& lane, const KernelCall& call, const SolvedSystems& systems) const {
    if (completes_) LINALG_RETURN_IF_ERROR(Check(LaunchCompleteHermitian(lane.stream(), matrices_, systems.a, a_)));
    LINALG_RETURN_IF_ERROR(lane.Clear(matrices_, norms_));
    LINALG_RETURN_IF_ERROR(Check(reads_triangle_
                                     ? LaunchHermitianResiduals(lane.stream(), matrices_, systems, residuals_, norms_)
                                     : LaunchMatrixNorms(lane.stream(), matrices_, a_, norms_)));
    if (product_) LINALG_RETURN_IF_ERROR(product_->Run(lane, call));
    LINALG_RETURN_IF_ERROR(lane.Clear(call.count, errors_));
    return Check(LaunchBackwardErrors(lane.stream(), call.count, systems, norms_, residuals_, errors_));
  }

  // Filled by Run().
  const MatrixBatch& norms() const { return norms_; }

 private:
  int64_t matrices_;
  bool reads_triangle_, completes_;
  MatrixBatch a_, norms_, errors_, residuals_;
  std::optional<Delegate> product_;
};

template <Method kMethod>
class SolveWithReport {
 public:
  SolveWithReport(const KernelCall& call, Scratch& scratch, const KernelTable& table)
      : call_(call),
        systems_{kMethod == Method::kLu ? call.operands[0] : LowerOperand(call),
                 call.operands[1],
                 call.results[0],
                 call.results[1],
                 call.results[2],
                 call.results[3]} {
    const auto& [a, b, x, info, backward_error, rcond] = systems_;
    if (IsSmallSquare(a)) {
      solving_.emplace(table, kMethod == Method::kLu ? SolveOperation() : PositiveSolveOperation(),
                       Delegate::Arguments{call.count, {a, b}, {x, info}}, scratch);
    } else {
      factoring_.emplace(table, kMethod, call.count, a, scratch);
      solving_.emplace(factoring_->Solver(Transpose::kNone, call.count, b, x, scratch));
      estimate_.emplace(*factoring_, call.count, scratch);
    }
    if (factoring_ || b.cols > tuning::kSmallReportColumns)
      residuals_.emplace(table, kMethod, call.count, systems_, scratch);
  }

  absl::Status Run(CudaLane& lane) const {
    if (factoring_) {
      LINALG_RETURN_IF_ERROR(factoring_->Run(lane, call_));
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(lane.stream(), call_.count, factoring_->info(), systems_.info)));
    }
    if (solving_) LINALG_RETURN_IF_ERROR(solving_->Run(lane, call_));
    if (!factoring_) {
      SolvedSystems own_share = systems_;
      if (residuals_) own_share.b.cols = 0;
      LINALG_RETURN_IF_ERROR(Check(LaunchSmallReport(lane.stream(), call_.count, own_share, kMethod != Method::kLu)));
    }
    if (!residuals_) return absl::OkStatus();
    LINALG_RETURN_IF_ERROR(residuals_->Run(lane, call_, systems_));
    return estimate_ ? estimate_->Run(lane, call_, systems_, residuals_->norms()) : absl::OkStatus();
  }

 private:
  const KernelCall& call_;
  SolvedSystems systems_;
  std::optional<Delegate> solving_;
  // Each is unset where the small kernels do its work.
  std::optional<FactorStage> factoring_;
  std::optional<ConditionEstimate> estimate_;
  std::optional<Residuals> residuals_;
};

}  // namespace

void AddReportKernels(KernelTable& table) {
  AddKernels<SolveWithReport<Method::kLu>>(table, SolveWithReportOperation(), table);
  AddKernels<SolveWithReport<Method::kCholesky>>(table, PositiveSolveWithReportOperation(), table);
}

}  // namespace linalg::cuda
