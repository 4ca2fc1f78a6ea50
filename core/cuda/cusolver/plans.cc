#include "core/cuda/cusolver/plans.h"

#include <algorithm>

#include "core/cuda/array/launchers.h"
#include "core/cuda/status.h"
#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

// Of one batched call. More would gain little, take gigabytes of workspace, and keep others waiting.
constexpr int64_t kMostBatchedItems = 4096;
constexpr int64_t kMostBatchedElements = int64_t{1} << 26;
// However small its matrix, a call takes about as long as this many flops.
constexpr double kLeastCallFlops = 1e10;

// Calls f(first) for every `step` items, with a checkpoint between two.
template <class F>
absl::Status WithCheckpoints(CudaStream& stream, const KernelCall& call, int64_t step, F f) {
  for (int64_t first = 0; first < call.count; first += step) {
    if (first > 0) LINALG_RETURN_IF_ERROR(stream.Checkpoint(call));
    LINALG_RETURN_IF_ERROR(f(first));
  }
  return absl::OkStatus();
}

MatrixBatch TakeLike(Scratch& scratch, int64_t count, const MatrixBatch& shape) {
  return scratch.TakeMatrices(shape.dtype, count, shape.rows, shape.cols);
}

MatrixBatch TakePhases(Scratch& scratch, int64_t count, const MatrixBatch& vectors) {
  return scratch.TakeMatrices(vectors.dtype, count, vectors.cols, 1);
}

absl::Status WriteNormalized(CudaStream& stream, const Screened& items, const MatrixBatch& from,
                             const MatrixBatch& phases, const MatrixBatch& to) {
  if (to.cols == 0) return absl::OkStatus();
  LINALG_RETURN_IF_ERROR(Check(LaunchFindPhases(stream, items.count, from, phases)));
  return Check(LaunchWriteVectors(stream, items, from, phases, to));
}

}  // namespace

absl::Status VendorPlan::Solve(CudaStream& stream, Screening screening, const Solvers::Calls& calls) const {
  LINALG_RETURN_IF_ERROR(workspace_.status());
  LINALG_RETURN_IF_ERROR(Check(LaunchScreen(stream, call_.operands[0], screening, items_)));
  return solvers_.Run(stream, *workspace_, calls);
}

VendorEigh::VendorEigh(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : VendorPlan(call, scratch, solvers),
      items_per_call_(
          std::clamp<int64_t>(kMostBatchedElements / (Matrix(0).rows * Matrix(0).cols), 1, kMostBatchedItems)),
      w_(TakeLike(scratch, call.count, call.results[0])),
      phases_(TakePhases(scratch, call.count, call.results[1])) {
  workspace_ = solvers.TakeWorkspace(scratch, [&](Solver& solver) {
    LINALG_RETURN_IF_ERROR(SolveFrom(solver, 0));
    return SolveFrom(solver, (call.count - 1) / items_per_call_ * items_per_call_);
  });
}

absl::Status VendorEigh::SolveFrom(Solver& solver, int64_t first) const {
  return solver.Eigh(std::min(items_per_call_, call_.count - first), Matrix(first), call_.results[1].cols > 0,
                     ItemsFrom(w_, first), SolverInfo(first));
}

absl::Status VendorEigh::Run(CudaStream& stream) const {
  LINALG_RETURN_IF_ERROR(Solve(stream, Screening::kHermitian, [&](Solver& solver) {
    return WithCheckpoints(stream, call_, items_per_call_, [&](int64_t first) { return SolveFrom(solver, first); });
  }));
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteValues(stream, items_, w_, call_.results[0], call_.results[2])));
  return WriteNormalized(stream, items_, items_.matrices, phases_, call_.results[1]);
}

VendorEig::VendorEig(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : VendorPlan(call, scratch, solvers),
      w_(TakeLike(scratch, call.count, call.results[0])),
      v_(scratch.TakeMatrices(Matrix(0).dtype, call.count, w_.rows, call.results.size() == 3 ? w_.rows : 0)),
      phases_(TakeLike(scratch, call.count, w_)) {
  workspace_ = solvers.TakeWorkspace(scratch, [&](Solver& solver) { return SolveItem(solver, 0); });
}

absl::Status VendorEig::SolveItem(Solver& solver, int64_t t) const {
  return solver.Eig(Matrix(t), ItemsFrom(w_, t), ItemsFrom(v_, t), SolverInfo(t));
}

absl::Status VendorEig::Run(CudaStream& stream) const {
  LINALG_RETURN_IF_ERROR(Solve(stream, Screening::kIntoRange, [&](Solver& solver) {
    return WithCheckpoints(stream, call_, 1, [&](int64_t t) { return SolveItem(solver, t); });
  }));
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteValues(stream, items_, w_, call_.results[0], call_.results.back())));
  if (v_.cols == 0) return absl::OkStatus();
  const MatrixBatch& v = call_.results[1];
  if (IsComplex(v_.dtype)) return WriteNormalized(stream, items_, v_, phases_, v);
  LINALG_RETURN_IF_ERROR(Check(LaunchUnpackPairs(stream, call_.count, w_, v_, v)));
  return WriteNormalized(stream, items_, v, phases_, v);
}

VendorSvd::VendorSvd(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : VendorPlan(call, scratch, solvers),
      u_(TakeLike(scratch, call.count, call.results[0])),
      s_(TakeLike(scratch, call.count, call.results[1])),
      v_(TakeLike(scratch, call.count, u_)),
      phases_(TakePhases(scratch, call.count, u_)),
      spare_(TakeLike(scratch, 1, u_)) {
  workspace_ = solvers.TakeWorkspace(scratch, [&](Solver& solver) {
    double perturbation = 0;
    if (u_.cols > 0) LINALG_RETURN_IF_ERROR(solver.PolarSvd(spare_, ResultsOf(0), perturbation));
    return solver.BidiagonalSvd(Matrix(0), ResultsOf(0));
  });
}

Solver::SvdResults VendorSvd::ResultsOf(int64_t t) const {
  return {ItemsFrom(u_, t), ItemsFrom(s_, t), ItemsFrom(v_, t), SolverInfo(t)};
}

absl::Status VendorSvd::SolveItem(CudaStream& stream, Solver& solver, int64_t t) const {
  Solver::SvdResults results = ResultsOf(t);
  if (u_.cols == 0) return solver.BidiagonalSvd(Matrix(t), results);
  double perturbation = 0;
  int32_t info = 0;
  LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, 1, Matrix(t), spare_)));
  LINALG_RETURN_IF_ERROR(solver.PolarSvd(spare_, results, perturbation));
  LINALG_RETURN_IF_ERROR(stream.Fetch(&info, results.info, sizeof(info)));
  if (info == 0 && perturbation == 0) return absl::OkStatus();
  LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
  results.v = spare_;
  LINALG_RETURN_IF_ERROR(solver.BidiagonalSvd(Matrix(t), results));
  return Check(LaunchCopy(stream, 1, Adjoint(spare_), ItemsFrom(v_, t)));
}

absl::Status VendorSvd::Run(CudaStream& stream) const {
  LINALG_RETURN_IF_ERROR(Solve(stream, Screening::kWhole, [&](Solver& solver) {
    return WithCheckpoints(stream, call_, 1, [&](int64_t t) { return SolveItem(stream, solver, t); });
  }));
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteValues(stream, items_, s_, call_.results[1], call_.results[3])));
  // The rule holds for the columns of v. Those of u take the same factors.
  LINALG_RETURN_IF_ERROR(Check(LaunchFindPhases(stream, call_.count, v_, phases_)));
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteVectors(stream, items_, u_, phases_, call_.results[0])));
  return Check(LaunchWriteVectors(stream, items_, ConjugatedIf(true, v_), ConjugatedIf(true, phases_),
                                  call_.results[2].Transposed()));
}

VendorQr::VendorQr(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : VendorPlan(call, scratch, solvers),
      tau_(scratch.TakeMatrices(Matrix(0).dtype, call.count, std::min(Matrix(0).rows, Matrix(0).cols), 1)),
      q_(call.results[0].cols <= Matrix(0).cols ? Columns(items_.matrices, 0, call.results[0].cols)
                                                : TakeLike(scratch, call.count, call.results[0])) {
  workspace_ = solvers.TakeWorkspace(scratch, [&](Solver& solver) {
    if (q_.cols > 0) LINALG_RETURN_IF_ERROR(solver.FormQ(q_, tau_, SolverInfo(0)));
    return solver.Reflect(Matrix(0), tau_, SolverInfo(0));
  });
}

absl::Status VendorQr::Factor(CudaStream& stream, Solver& solver) const {
  const MatrixBatch& a = items_.matrices;
  const auto flops = [&](int64_t cols) {
    const double terms = 1.0 * a.rows * cols * tau_.rows;
    return kLeastCallFlops + (IsComplex(a.dtype) ? 8 : 2) * terms;
  };
  Checkpoints checkpoints(stream, call_);
  for (int64_t t = 0; t < call_.count; ++t) {
    LINALG_RETURN_IF_ERROR(solver.Reflect(Matrix(t), ItemsFrom(tau_, t), SolverInfo(t)));
    LINALG_RETURN_IF_ERROR(checkpoints.After(flops(a.cols)));
  }
  const MatrixBatch& tau = call_.results[2];
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteTriangle(stream, items_, tau.rows * tau.cols > 0, call_.results[1])));
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteVectors(stream, items_, tau_, AbsentBatch(), tau)));
  LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, items_.faults, call_.results[3])));
  if (q_.cols == 0) return absl::OkStatus();
  if (q_.cols > a.cols) {
    LINALG_RETURN_IF_ERROR(stream.Clear(call_.count, q_));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, a, Columns(q_, 0, a.cols))));
  }
  for (int64_t t = 0; t < call_.count; ++t) {
    LINALG_RETURN_IF_ERROR(solver.FormQ(ItemsFrom(q_, t), ItemsFrom(tau_, t), SolverInfo(t)));
    LINALG_RETURN_IF_ERROR(checkpoints.After(flops(q_.cols)));
  }
  return Check(LaunchWriteVectors(stream, items_, q_, AbsentBatch(), call_.results[0]));
}

absl::Status VendorQr::Run(CudaStream& stream) const {
  return Solve(stream, Screening::kColumns, [&](Solver& solver) { return Factor(stream, solver); });
}

}  // namespace linalg::cuda
