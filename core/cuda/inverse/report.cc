// solve_with_report and positive_solve_with_report.
#include "core/ops/solvers/report.h"

#include <optional>

#include "core/cuda/array/launchers.h"
#include "core/cuda/inverse/factor_stage.h"
#include "core/cuda/inverse/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/status.h"

namespace linalg::cuda {
namespace {

using Method = FactorStage::Method;

// The norms of the matrices, the backward errors, and the weights of the error bounds. Residuals are one product, for
// which a Hermitian matrix is completed, unless it has only one column to meet.
class Residuals {
 public:
  Residuals(const KernelTable& table, Method method, int64_t count, const SolvedSystems& systems, Scratch& scratch)
      : matrices_(DistinctItems(systems.a, count)),
        reads_triangle_(method == Method::kCholesky && systems.b.cols == 1 && matrices_ == count),
        completes_(method == Method::kCholesky && !reads_triangle_),
        a_(completes_ ? TakeRowMajor(scratch, systems.a.dtype, matrices_, systems.a.rows, systems.a.cols) : systems.a),
        norms_(scratch.TakeMatrices(DType::kFloat64, matrices_, 1, 1)),
        errors_(scratch.TakeMatrices(DType::kFloat64, count, 1, 1)),
        residuals_(TakeRowMajor(scratch, a_.dtype, count, systems.b.rows, systems.b.cols)),
        column_sizes_(scratch.TakeMatrices(DType::kFloat64, count, systems.b.cols, 1)),
        row_sizes_(scratch.TakeMatrices(DType::kFloat64, count, a_.rows, 1)),
        weights_(scratch.TakeMatrices(DType::kFloat64, count, a_.rows, 1)) {
    if (reads_triangle_ || residuals_.rows == 0 || residuals_.cols == 0) return;
    const auto scalars = Attributes().Set("alpha", -1.0).Set("beta", 1.0);
    product_.emplace(table, "gemm", Delegate::Arguments{count, {a_, systems.x, systems.b}, {residuals_}, scalars},
                     scratch);
  }

  absl::Status Run(CudaStream& stream, const KernelCall& call, const SolvedSystems& systems) const {
    if (completes_) LINALG_RETURN_IF_ERROR(Check(LaunchCompleteHermitian(stream, matrices_, systems.a, a_)));
    LINALG_RETURN_IF_ERROR(stream.Clear(matrices_, norms_));
    LINALG_RETURN_IF_ERROR(Check(reads_triangle_
                                     ? LaunchHermitianResiduals(stream, matrices_, systems, residuals_, norms_)
                                     : LaunchMatrixNorms(stream, matrices_, a_, norms_)));
    if (product_) LINALG_RETURN_IF_ERROR(product_->Run(stream, call));
    LINALG_RETURN_IF_ERROR(stream.Clear(call.count, errors_));
    LINALG_RETURN_IF_ERROR(
        Check(LaunchBackwardErrors(stream, call.count, systems, norms_, residuals_, errors_, column_sizes_)));
    SolvedSystems completed = systems;
    completed.a = a_;
    return Check(LaunchBoundWeights(stream, call.count, completed, /*hermitian=*/reads_triangle_,
                                    {norms_, residuals_, column_sizes_, row_sizes_, weights_}));
  }

  // Filled by Run().
  const MatrixBatch& norms() const { return norms_; }
  const MatrixBatch& weights() const { return weights_; }

 private:
  int64_t matrices_;
  bool reads_triangle_, completes_;
  MatrixBatch a_, norms_, errors_, residuals_, column_sizes_, row_sizes_, weights_;
  std::optional<Delegate> product_;
};

// The condition numbers and the error bounds, for matrices that have been factored.
class Estimates {
 public:
  Estimates(const FactorStage& factoring, const Residuals& residuals, int64_t count, Scratch& scratch)
      : vectors_{.norms = residuals.norms(),
                 .weights = residuals.weights(),
                 .solution = scratch.TakeMatrices(factoring.factors().dtype, count, factoring.factors().rows, 2),
                 .right_side = scratch.TakeMatrices(factoring.factors().dtype, count, factoring.factors().rows, 2),
                 .estimates = scratch.TakeMatrices(DType::kFloat64, count, 1, 3)},
        solving_(factoring.Solver(Transpose::kNone, count, vectors_.right_side, vectors_.solution, scratch)),
        solving_adjoint_(
            factoring.Solver(Transpose::kConjugateTranspose, count, vectors_.right_side, vectors_.solution, scratch)) {}

  absl::Status Run(CudaStream& stream, const KernelCall& call, const SolvedSystems& systems) const {
    const auto step = [&](HagerStep which) { return Check(LaunchHagerStep(stream, call.count, which, vectors_)); };
    const auto solve_and_step = [&](const Delegate& solving, HagerStep which) {
      LINALG_RETURN_IF_ERROR(solving.Run(stream, call));
      return step(which);
    };
    LINALG_RETURN_IF_ERROR(step(HagerStep::kStart));
    LINALG_RETURN_IF_ERROR(solve_and_step(solving_, HagerStep::kAfterProbe));
    for (int round = 0; round < kConditionRounds; ++round) {
      LINALG_RETURN_IF_ERROR(solve_and_step(solving_adjoint_, HagerStep::kAfterAdjoint));
      LINALG_RETURN_IF_ERROR(solve_and_step(solving_, HagerStep::kAfterUnitVector));
    }
    return Check(LaunchWriteEstimates(stream, call.count, systems, vectors_.estimates));
  }

 private:
  HagerVectors vectors_;
  Delegate solving_, solving_adjoint_;
};

// A solve and its report, from factors in scratch.
class FactoredReport {
 public:
  FactoredReport(const KernelTable& table, Method method, int64_t count, const SolvedSystems& systems, Scratch& scratch)
      : factoring_(table, method, count, systems.a, scratch),
        solving_(factoring_.Solver(Transpose::kNone, count, systems.b, systems.x, scratch)),
        check_(factoring_.Checker(count, scratch)),
        residuals_(table, method, count, systems, scratch),
        estimates_(factoring_, residuals_, count, scratch) {}

  absl::Status Run(CudaStream& stream, const KernelCall& call, const SolvedSystems& systems) const {
    LINALG_RETURN_IF_ERROR(factoring_.Run(stream, call));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call.count, factoring_.info(), systems.info)));
    LINALG_RETURN_IF_ERROR(check_.Run(stream, systems.info));
    LINALG_RETURN_IF_ERROR(solving_.Run(stream, call));
    LINALG_RETURN_IF_ERROR(residuals_.Run(stream, call, systems));
    return estimates_.Run(stream, call, systems);
  }

 private:
  FactorStage factoring_;
  Delegate solving_;
  SingularityCheck check_;
  Residuals residuals_;
  Estimates estimates_;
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
                 call.results[3],
                 call.results[4]} {
    if (IsSmallSquare(systems_.a) && systems_.b.cols <= tuning::kSmallReportColumns) {
      small_solve_.emplace(table, kMethod == Method::kLu ? "solve" : "positive_solve",
                           Delegate::Arguments{call.count, {systems_.a, systems_.b}, {systems_.x, systems_.info}},
                           scratch);
    } else {
      factored_.emplace(table, kMethod, call.count, systems_, scratch);
    }
  }

  absl::Status Run(CudaStream& stream) const {
    if (factored_) return factored_->Run(stream, call_, systems_);
    if (small_solve_) LINALG_RETURN_IF_ERROR(small_solve_->Run(stream, call_));
    return Check(LaunchSmallReport(stream, call_.count, systems_, /*hermitian=*/kMethod != Method::kLu));
  }

 private:
  const KernelCall& call_;
  SolvedSystems systems_;
  // One of these is set.
  std::optional<Delegate> small_solve_;
  std::optional<FactoredReport> factored_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<SolveWithReport<Method::kLu>>("solve_with_report", registry.table);
  registry.Add<SolveWithReport<Method::kCholesky>>("positive_solve_with_report", registry.table);
});

}  // namespace
}  // namespace linalg::cuda
