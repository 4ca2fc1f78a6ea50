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

  FactorStage(const KernelTable& table, Method method, int64_t count, const MatrixBatch& a, Scratch& scratch);

  absl::Status Run(CudaStream& stream, const KernelCall& whole) const { return factoring_.Run(stream, whole); }

  // A later stage, which solves op(A) x = b. For kCholesky, `op` is not kTranspose.
  Delegate Solver(Transpose op, int64_t count, const MatrixBatch& b, const MatrixBatch& x, Scratch& scratch) const;

  // The last stage, for an operation that solves.
  SingularityCheck Checker(int64_t count, Scratch& scratch) const;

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
