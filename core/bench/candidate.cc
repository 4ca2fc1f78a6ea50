#include "core/bench/candidate.h"

#include <optional>
#include <utility>

#include "core/bench/problems/sparse_problem.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

bool IsDense(const MatrixBatch& batch, Layout layout) {
  const MatrixBatch lines = layout == Layout::kRowMajor ? batch : batch.Transposed();
  return batch.item_stride == batch.rows * batch.cols && (batch.rows == 1 || batch.cols == 1 || lines.col_stride == 1);
}

// The operand that the vendor turns into the first result.
std::optional<size_t> InPlaceOperand(const Problem& problem) {
  if (problem.is_sparse()) return IsIncompleteFactorization(problem) ? std::optional(kSparseValues) : std::nullopt;
  if (problem.Is(OperationNamed("lu_factor")) || problem.Is(OperationNamed("swap_rows")) ||
      problem.Is(OperationNamed("cholesky")))
    return 0;
  if (HasRightHandSides(*problem.operation)) return problem.stored.size() - 1;
  return std::nullopt;
}

// Whether factors that are no result take the place of the first operand.
bool FactorsOnTheWay(const Problem& problem) {
  return problem.Is(OperationNamed("solve")) || problem.Is(OperationNamed("positive_solve")) ||
         problem.Is(OperationNamed("inverse")) || problem.Is(OperationNamed("least_squares"));
}

// Recycled memory often holds zeros, which would pass for an `info` that was never written.
absl::Status Spoil(Machine& machine, MatrixBatch result, int64_t count) {
  if (result.dtype != DType::kInt32) return absl::OkStatus();
  result.dtype = DType::kFloat32;
  return machine.Fill(verify::FillFor(result, count, /*seed=*/0));
}

}  // namespace

absl::StatusOr<Candidate> OwnCandidate(Machine& machine, const Problem& problem) {
  Candidate candidate{.name = "linalgd"};
  LINALG_ASSIGN_OR_RETURN(candidate.results, TakeResults(machine, problem, problem.variant.layout));
  for (const MatrixBatch& result : candidate.results) LINALG_RETURN_IF_ERROR(Spoil(machine, result, problem.count));
  LINALG_ASSIGN_OR_RETURN(
      candidate.run, machine.PrepareKernel(problem.operation->name, problem.count, problem.operands, candidate.results,
                                           problem.attributes, problem.binding.patterns));
  return candidate;
}

absl::StatusOr<Batches> VendorCandidates::OperandsIn(Layout layout) {
  if (const auto known = operands_.find(layout); known != operands_.end()) return known->second;
  Batches operands = problem_.stored;
  for (MatrixBatch& operand : operands) {
    const bool is_pattern = operand.item_stride == 0;
    if (!operand.present || is_pattern || IsDense(operand, layout)) continue;
    const MatrixBatch source = operand;
    LINALG_ASSIGN_OR_RETURN(operand,
                            machine_.TakeMatrices(source.dtype, problem_.count, source.rows, source.cols, layout));
    LINALG_RETURN_IF_ERROR(machine_.CopyMatrices(operand, source, problem_.count));
  }
  return operands_[layout] = operands;
}

absl::StatusOr<std::vector<VendorCandidates::Overwritten>> VendorCandidates::MakeCopies(const Routine& routine,
                                                                                        VendorJob& job) {
  const auto take_like = [&](const MatrixBatch& batch) {
    return machine_.TakeMatrices(batch.dtype, problem_.count, batch.rows, batch.cols, routine.layout);
  };
  std::vector<Overwritten> overwritten;
  if (problem_.Is(OperationNamed("least_squares"))) {
    LINALG_ASSIGN_OR_RETURN(job.results[0], take_like(job.operands[1]));
  }
  if (const std::optional<size_t> operand = InPlaceOperand(problem_)) {
    overwritten.push_back({job.results[0], job.operands[*operand]});
  }
  if (routine.starts_from_identity) {
    LINALG_ASSIGN_OR_RETURN(const MatrixBatch identity, take_like(job.results[0]));
    LINALG_RETURN_IF_ERROR(
        machine_.Fill(verify::FillFor(identity, problem_.count, /*seed=*/0, verify::Structure::kIdentity)));
    overwritten.push_back({job.results[0], identity});
  }
  if (FactorsOnTheWay(problem_) && !routine.keeps_matrix) {
    const MatrixBatch a = job.operands[0];
    LINALG_ASSIGN_OR_RETURN(job.operands[0], take_like(a));
    overwritten.push_back({job.operands[0], a});
  }
  return overwritten;
}

absl::StatusOr<Candidate> VendorCandidates::For(const Routine& routine) {
  VendorJob job{machine_, problem_};
  LINALG_ASSIGN_OR_RETURN(job.operands, OperandsIn(routine.layout));
  LINALG_ASSIGN_OR_RETURN(job.results, TakeResults(machine_, problem_, routine.layout));
  LINALG_ASSIGN_OR_RETURN(std::vector<Overwritten> untimed, MakeCopies(routine, job));
  std::vector<Overwritten> timed;
  if (problem_.times_copies) timed.swap(untimed);
  // BLAS overwrites the addend, which our kernels leave alone.
  const bool is_product = problem_.Is(OperationNamed("gemm")) || problem_.Is(OperationNamed("gemv"));
  if (is_product && job.operands[2].present) timed.push_back({job.results[0], job.operands[2]});

  LINALG_ASSIGN_OR_RETURN(const Enqueue enqueue, routine.prepare(job));
  const auto restore = [&machine = machine_, untimed](int64_t count) {
    for (const auto& [copy, original] : untimed) {
      LINALG_RETURN_IF_ERROR(machine.CopyBytes(ItemData(copy, 0), ItemData(original, 0), count * ItemBytes(copy)));
    }
    return absl::OkStatus();
  };
  const auto run = [&vendor = vendor_, enqueue, timed](int64_t count) {
    for (const auto& [copy, original] : timed) {
      LINALG_RETURN_IF_ERROR(vendor.Copy(copy.data, original.data, count * ItemBytes(copy)));
    }
    absl::Status status = enqueue(count);
    status.Update(vendor.Wait());
    return status;
  };
  MatrixBatch& result = job.results[0];
  if (problem_.Is(OperationNamed("least_squares"))) result.rows = problem_.n;
  if (routine.gives_adjoint) result = Adjoint(result);
  return Candidate{timed.empty() ? routine.name : "copy + " + routine.name, restore, run, job.results};
}

}  // namespace linalg::bench
