// Solving from factors of any size: by one of our kernels, or by the vendor and then again by the careful kernel where
// that cannot be trusted.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/batches.h"
#include "core/cuda/blas_input.h"
#include "core/cuda/factorization.h"
#include "core/cuda/lane.h"
#include "core/ops/attributes.h"

namespace linalg::cuda {

// Whether our kernel beats the vendor, on matrices that are not small.
bool SuitsBlockedSubstitution(int64_t count, const MatrixBatch& lu, const MatrixBatch& b);

// In place. BLAS must be able to read `triangles`; `x` is dense and column-major, and its items follow one another.
absl::Status SolveTrianglesByVendor(CudaLane& lane, int64_t count, const MatrixBatch& triangles, Passes passes,
                                    const MatrixBatch& x, void** pointers);

// Writes the results of `call`, x and info, for op(A) x = b.
class Substitution {
 public:
  Substitution(const KernelCall& call, Scratch& scratch, const Factors& factors, Transpose op, const MatrixBatch& b);

  // Our kernels judge the factors themselves.
  bool NeedsVerdicts() const { return launch_ == nullptr; }

  absl::Status Run(CudaLane& lane) const;

 private:
  absl::Status Solve(CudaLane& lane, const BlasInput& triangles) const;

  const KernelCall& call_;
  Factors factors_;
  bool transposed_;
  // The factors are used as stored, since conj(A) x = b is A conj(x) = conj(b).
  bool conjugate_;
  MatrixBatch b_;
  decltype(&LaunchSmallSubstitution) launch_ = nullptr;  // Null leaves it to the vendor, for whom the rest are.
  std::optional<BlasInput> triangles_;                   // Of op(A). Unset if x is empty.
  MatrixBatch origins_;
  MatrixBatch work_;
  void** pointers_ = nullptr;
};

}  // namespace linalg::cuda
