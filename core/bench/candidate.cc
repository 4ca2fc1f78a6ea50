#include "core/bench/candidate.h"

#include <utility>
#include <vector>

namespace linalg::bench {
namespace {

// What a routine overwrites.
struct Overwritten {
  MatrixBatch copy;
  MatrixBatch original;
};

bool IsDense(const MatrixBatch& batch, Layout layout) {
  const MatrixBatch lines = layout == Layout::kRowMajor ? batch : batch.Transposed();
  return batch.item_stride == batch.rows * batch.cols && (batch.rows == 1 || batch.cols == 1 || lines.col_stride == 1);
}

MatrixBatch TakeLike(const VendorJob& job, const MatrixBatch& batch) {
  return job.machine.TakeMatrices(batch.dtype, job.problem.count, batch.rows, batch.cols, job.layout);
}

Batches ConvertedOperands(const VendorJob& job) {
  Batches operands = job.problem.stored;
  for (MatrixBatch& operand : operands) {
    const bool is_pattern = operand.item_stride == 0;
    if (!operand.present || is_pattern || IsDense(operand, job.layout)) continue;
    const MatrixBatch source = std::exchange(operand, TakeLike(job, operand));
    job.machine.RunKernel("copy", job.problem.count, {source}, {operand});
  }
  return operands;
}

// Puts copies in the job for what the routine overwrites.
std::vector<Overwritten> MakeCopies(const Routine& routine, VendorJob& job) {
  const Problem& problem = job.problem;
  MatrixBatch& result = job.results[0];
  std::vector<Overwritten> overwritten;
  if (problem.Is("least_squares")) result = TakeLike(job, job.operands[1]);
  if (problem.Is("lu_factor", "swap_rows", "cholesky", "ilu0", "ic0")) overwritten.push_back({result, job.operands[0]});
  if (!problem.is_sparse() && problem.columns_axis() != 0) overwritten.push_back({result, job.operands.back()});
  if (routine.starts_from_identity) {
    overwritten.push_back({result, TakeLike(job, result)});
    job.machine.Fill(FillFor(overwritten.back().original, problem.count, /*seed=*/0, verify::Structure::kIdentity));
  }
  // Factors that are no result take the place of the first operand.
  if (problem.Is("solve", "positive_solve", "inverse", "least_squares") && !routine.keeps_matrix) {
    overwritten.push_back({TakeLike(job, job.operands[0]), job.operands[0]});
    job.operands[0] = overwritten.back().copy;
  }
  return overwritten;
}

}  // namespace

Candidate OwnCandidate(Machine& machine, const Problem& problem) {
  const Batches results = TakeResults(machine, problem, problem.layout);
  for (MatrixBatch result : results) {
    // Recycled memory often holds zeros, which would pass for an `info` that was never written.
    if (std::exchange(result.dtype, DType::kFloat32) != DType::kInt32) continue;
    machine.Fill(verify::FillFor(result, problem.count, /*seed=*/0));
  }
  return {.name = "linalgd",
          .run = machine.PrepareKernel(problem.operation->name, problem.count, problem.operands, results,
                                       problem.binding.attributes, problem.binding.patterns),
          .results = results};
}

Candidate VendorCandidates::For(const Routine& routine) {
  VendorJob job{machine, problem, routine.layout};
  if (!operands.contains(job.layout)) operands[job.layout] = ConvertedOperands(job);
  job.operands = operands[job.layout];
  job.results = TakeResults(machine, problem, job.layout);
  std::vector<Overwritten> untimed = MakeCopies(routine, job);
  std::vector<Overwritten> timed;
  if (problem.times_copies) timed.swap(untimed);
  // BLAS overwrites the addend, which our kernels leave alone.
  if (problem.Is("gemm", "gemv") && job.operands[2].present) timed.push_back({job.results[0], job.operands[2]});

  UntimedSteps steps;
  job.steps = &steps;
  const Enqueue enqueue = routine.prepare(job);
  const auto finish = [steps](int64_t item) {
    for (const auto& step : steps.finish) step(item);
  };
  const auto restore = [&machine = machine, untimed, steps](int64_t count) {
    for (const Launch& step : steps.restore) step(count);
    for (const auto& [copy, original] : untimed) machine.CopyBytes(copy.data, original.data, count * ItemBytes(copy));
  };
  const auto run = [&vendor = vendor, enqueue, timed](int64_t count) {
    for (const auto& [copy, original] : timed) vendor.Copy(copy.data, original.data, count * ItemBytes(copy));
    try {
      enqueue(count);
    } catch (const StatusError&) {
      vendor.Wait();  // For what was queued before the failure.
      throw;
    }
    vendor.Wait();
  };
  MatrixBatch& result = job.results[0];
  if (problem.Is("least_squares")) result.rows = problem.n;
  if (routine.gives_adjoint) result = Adjoint(result);
  return {timed.empty() ? routine.name : "copy + " + routine.name, restore, run, job.results, finish};
}

}  // namespace linalg::bench
