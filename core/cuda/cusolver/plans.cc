#include "core/cuda/cusolver/plans.h"

#include <algorithm>

#include "core/cuda/array/launchers.h"
#include "core/cuda/cusolver/tuning.h"
#include "core/cuda/status.h"
#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

// Of eigh, or of an SVD that goes through it.
int64_t ItemsPerCall(const Screened& items, int64_t largest_always_batched) {
  const int64_t n = items.matrices.rows;
  const int64_t most = std::min({items.count, tuning::kMostSolverItems, tuning::kMostSolverElements / (n * n)});
  return n <= largest_always_batched || most >= tuning::kFewestBatchedLargeEighs ? most : 1;
}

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

CheckedVendorPlan::CheckedVendorPlan(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : VendorPlan(call, scratch, solvers), spare_(TakeLike(scratch, call.count, items_.matrices)) {
  items_.places = TakeLike(scratch, call.count, items_.powers);
}

void CheckedVendorPlan::TakeWorkspace(Scratch& scratch, const Method& method) {
  workspace_ = solvers_.TakeWorkspace(scratch, [&](Solver& solver) {
    if (const int64_t step = method.items_per_call; step > 0) {
      LINALG_RETURN_IF_ERROR(method.fast(solver, 0, step));
      if (call_.count % step > 0) LINALG_RETURN_IF_ERROR(method.fast(solver, 0, call_.count % step));
    }
    return method.safe(solver, 0);
  });
}

absl::StatusOr<std::vector<int32_t>> CheckedVendorPlan::SolveFast(CudaStream& stream, Solver& solver,
                                                                  const Method& method) const {
  const int64_t step = method.items_per_call;
  std::vector<int32_t> info(call_.count, 1);
  if (step == 0) return info;
  LINALG_RETURN_IF_ERROR(WithCheckpoints(stream, call_, step, [&](int64_t first) {
    return method.fast(solver, first, std::min(step, call_.count - first));
  }));
  for (const MatrixBatch& vectors : method.vectors) {
    LINALG_RETURN_IF_ERROR(stream.blas().Multiply(call_.count, 1, Adjoint(vectors), vectors, 0, spare_));
    LINALG_RETURN_IF_ERROR(Check(LaunchJudgeOrthogonality(stream, items_, spare_)));
  }
  LINALG_RETURN_IF_ERROR(stream.Fetch(info.data(), SolverInfo(0), call_.count * SizeOf(DType::kInt32)));
  return info;
}

absl::Status CheckedVendorPlan::SolveChecked(CudaStream& stream, const Method& method) const {
  return Solve(stream, method.screening, [&](Solver& solver) -> absl::Status {
    LINALG_ASSIGN_OR_RETURN(const std::vector<int32_t> info, SolveFast(stream, solver, method));
    for (int64_t t = 0; t < call_.count; ++t) {
      if (info[t] == 0) continue;
      LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
      if (method.items_per_call > 0) {
        LINALG_RETURN_IF_ERROR(
            Check(LaunchScreen(stream, ItemsFrom(call_.operands[0], t), method.screening, items_.Item(t))));
      }
      LINALG_RETURN_IF_ERROR(method.safe(solver, t));
    }
    return absl::OkStatus();
  });
}

VendorEigh::VendorEigh(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : CheckedVendorPlan(call, scratch, solvers),
      w_(TakeLike(scratch, call.count, call.results[0])),
      phases_(TakePhases(scratch, call.count, call.results[1])),
      double_a_(
          scratch.TakeMatrices(IsComplex(spare_.dtype) ? DType::kComplex128 : DType::kFloat64, 1, w_.rows, w_.rows)),
      double_w_(scratch.TakeMatrices(DType::kFloat64, 1, w_.rows, 1)) {
  TakeWorkspace(scratch, ChosenMethod(nullptr));
}

// Always in double precision: in single, Jacobi's vectors come near the limit of LAPACK's tests.
absl::Status VendorEigh::SolveSafely(CudaStream* stream, Solver& solver, int64_t t) const {
  const auto move = [&](const MatrixBatch& from, const MatrixBatch& to) {
    if (stream == nullptr) return absl::OkStatus();
    return Check(LaunchConvert(*stream, 1, from, to));
  };
  LINALG_RETURN_IF_ERROR(move(Matrix(t), double_a_));
  LINALG_RETURN_IF_ERROR(solver.JacobiEigh(double_a_, double_w_, SolverInfo(t)));
  LINALG_RETURN_IF_ERROR(move(double_a_, Matrix(t)));
  return move(double_w_, ItemsFrom(w_, t));
}

VendorEigh::Method VendorEigh::ChosenMethod(CudaStream* stream) const {
  const bool is_float = spare_.dtype == DType::kFloat32;
  return {.screening = Screening::kHermitian,
          .items_per_call =
              ItemsPerCall(items_, is_float ? tuning::kLargestQuickBatchedFloatEigh : tuning::kLargestQuickBatchedEigh),
          .fast = [this](Solver& solver, int64_t t,
                         int64_t count) { return solver.Eigh(count, Matrix(t), ItemsFrom(w_, t), SolverInfo(t)); },
          .safe = [this, stream](Solver& solver, int64_t t) { return SolveSafely(stream, solver, t); },
          .vectors = {items_.matrices}};
}

absl::Status VendorEigh::Run(CudaStream& stream) const {
  LINALG_RETURN_IF_ERROR(SolveChecked(stream, ChosenMethod(&stream)));
  LINALG_RETURN_IF_ERROR(Check(LaunchSortValues(stream, items_, w_, /*descending=*/false)));
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteValues(stream, items_, w_, call_.results[0], call_.results[2])));
  return WriteNormalized(stream, items_, items_.matrices, phases_, call_.results[1]);
}

VendorEig::VendorEig(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : VendorPlan(call, scratch, solvers),
      w_(TakeLike(scratch, call.count, call.results[0])),
      v_(scratch.TakeMatrices(Matrix(0).dtype, call.count, w_.rows, call.results.size() == 3 ? w_.rows : 0)),
      phases_(TakeLike(scratch, call.count, w_)),
      a_(TakeLike(scratch, call.count, v_)),
      product_(TakeLike(scratch, call.count, v_)),
      norms_(scratch.TakeMatrices(RealDTypeOf(v_.dtype), call.count, v_.cols, 1)) {
  workspace_ = solvers.TakeWorkspace(scratch, [&](Solver& solver) { return SolveItem(solver, 0); });
}

absl::Status VendorEig::SolveItem(Solver& solver, int64_t t) const {
  return solver.Eig(Matrix(t), ItemsFrom(w_, t), ItemsFrom(v_, t), SolverInfo(t));
}

absl::StatusOr<std::vector<int32_t>> VendorEig::Run(CudaStream& stream) const {
  LINALG_RETURN_IF_ERROR(Solve(stream, Screening::kIntoRange, [&](Solver& solver) {
    if (v_.cols > 0) LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, items_.matrices, a_)));
    return WithCheckpoints(stream, call_, 1, [&](int64_t t) { return SolveItem(solver, t); });
  }));
  if (v_.cols > 0) {
    LINALG_RETURN_IF_ERROR(stream.blas().Multiply(call_.count, 1, a_, v_, 0, product_));
    LINALG_RETURN_IF_ERROR(Check(LaunchJudgeResiduals(stream, items_, a_, w_, v_, product_, norms_)));
  }
  LINALG_RETURN_IF_ERROR(WriteResults(stream));
  std::vector<int32_t> failed(call_.count);
  LINALG_RETURN_IF_ERROR(stream.Fetch(failed.data(), SolverInfo(0), call_.count * SizeOf(DType::kInt32)));
  return failed;
}

absl::Status VendorEig::WriteResults(CudaStream& stream) const {
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteValues(stream, items_, w_, call_.results[0], call_.results.back())));
  if (v_.cols == 0) return absl::OkStatus();
  const MatrixBatch& v = call_.results[1];
  if (IsComplex(v_.dtype)) return WriteNormalized(stream, items_, v_, phases_, v);
  LINALG_RETURN_IF_ERROR(Check(LaunchUnpackPairs(stream, call_.count, w_, v_, v)));
  return WriteNormalized(stream, items_, v, phases_, v);
}

VendorSvd::VendorSvd(const KernelCall& call, Scratch& scratch, Solvers& solvers)
    : CheckedVendorPlan(call, scratch, solvers),
      u_(TakeLike(scratch, call.count, spare_)),
      s_(TakeLike(scratch, call.count, call.results[1])),
      v_(TakeLike(scratch, call.count, spare_)),
      phases_(TakePhases(scratch, call.count, v_)) {
  TakeWorkspace(scratch, ChosenMethod(nullptr));
}

VendorSvd::Method VendorSvd::ChosenMethod(CudaStream* stream) const {
  const int64_t wanted = call_.results[0].cols;
  const bool by_gram = s_.dtype == DType::kFloat32 && s_.rows <= tuning::kLargestGramSvd;
  const bool by_polar = wanted > 0 || s_.rows > tuning::kLargestBidiagonalValues;
  const auto fast = [this, by_gram](Solver& solver, int64_t t, int64_t count) {
    const Solver::SvdResults results{ItemsFrom(u_, t), ItemsFrom(s_, t), ItemsFrom(v_, t), SolverInfo(t)};
    return by_gram ? solver.GramSvd(count, Matrix(t), results) : solver.PolarSvd(Matrix(t), results);
  };
  const auto safe = [this, stream, wanted](Solver& solver, int64_t t) {
    LINALG_RETURN_IF_ERROR(solver.BidiagonalSvd(
        Matrix(t), {Columns(ItemsFrom(u_, t), 0, wanted), ItemsFrom(s_, t), spare_, SolverInfo(t)}));
    if (stream == nullptr || wanted == 0) return absl::OkStatus();
    return Check(LaunchCopy(*stream, 1, Adjoint(spare_), ItemsFrom(v_, t)));
  };
  const int64_t items_per_call = by_gram ? ItemsPerCall(items_, tuning::kLargestQuickBatchedEigh) : by_polar ? 1 : 0;
  return {Screening::kWhole, items_per_call, fast, safe, {u_, v_}};
}

absl::Status VendorSvd::Run(CudaStream& stream) const {
  LINALG_RETURN_IF_ERROR(SolveChecked(stream, ChosenMethod(&stream)));
  LINALG_RETURN_IF_ERROR(Check(LaunchSortValues(stream, items_, s_, /*descending=*/true)));
  LINALG_RETURN_IF_ERROR(Check(LaunchWriteValues(stream, items_, s_, call_.results[1], call_.results[3])));
  if (call_.results[0].cols == 0) return absl::OkStatus();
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
    return tuning::kLeastSolverCallFlops + (IsComplex(a.dtype) ? 8 : 2) * terms;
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
