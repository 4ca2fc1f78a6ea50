// solve with Precision::kRefined: factors in single precision, and refines the solution in double.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/cuda/batches.h"
#include "core/cuda/lu/factorization.h"
#include "core/cuda/products/blas_input.h"
#include "core/cuda/stream.h"
#include "core/cuda/triangular/substitution.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// Iterative refinement, as LAPACK's dsgesv. cuSOLVER has one too, but it cannot vouch that the matrix is regular.
//
// A singular system that happens to have solutions would converge, though the plain solve might report a zero pivot. So
// a column of noise, the probe, is solved beside b: no singular matrix gives that a solution of modest size.
class RefinedSolve {
 public:
  // Whether the call permits it, and is large enough to gain.
  static bool Suits(const KernelCall& call);

  RefinedSolve(const KernelCall& call, Scratch& scratch, const Device& device);
  RefinedSolve(const RefinedSolve&) = delete;
  RefinedSolve& operator=(const RefinedSolve&) = delete;

  // False, with no result written, unless every item is far from singular and has reached full accuracy.
  absl::StatusOr<bool> Run(CudaStream& stream) const;

 private:
  // The worst of all columns. Infinite where something is NaN.
  struct Progress {
    double residual_ratio = 0;  // LAPACK's: |b - A x| / (|A| |x| u).
    double probe_growth = 0;    // About |A| |x| / |b|, which the condition number bounds.
  };

  // One for each distinct matrix. Nothing if single precision cannot hold one of them with room to spare.
  absl::StatusOr<std::optional<std::vector<double>>> MatrixNorms(CudaStream& stream) const;
  absl::Status StartFromZero(CudaStream& stream) const;
  absl::Status Correct(CudaStream& stream) const;
  absl::StatusOr<Progress> Measure(CudaStream& stream, const std::vector<double>& matrix_norms) const;

  const KernelCall& call_;
  int64_t matrices_;  // Distinct ones.
  BlasInput a_;
  // These have the probe as their last column.
  MatrixBatch b_;
  MatrixBatch x_;
  MatrixBatch residual_;
  // Of each column.
  double* a_norms_;
  double* x_norms_;
  double* residual_norms_;
  // The single-precision solve of A correction = residual.
  std::array<MatrixBatch, 2> narrow_operands_;
  std::array<MatrixBatch, 2> narrow_results_;
  KernelCall narrow_call_;
  Factorization factorization_;
  Substitution substitution_;
};

// A plan for solve that tries refinement where it suits, and otherwise is the plan `Plain`.
template <class Plain>
class RefinedOr {
 public:
  RefinedOr(const KernelCall& call, Scratch& scratch, const Device& device)
      : reused_(scratch), plain_(call, scratch, device) {
    if (!RefinedSolve::Suits(call)) return;
    refined_.emplace(call, reused_, device);
    scratch.Take<std::byte>(std::max<int64_t>(reused_.used_bytes() - scratch.used_bytes(), 0));
  }

  absl::Status Run(CudaStream& stream) const {
    if (refined_) {
      LINALG_ASSIGN_OR_RETURN(const bool solved, refined_->Run(stream));
      if (solved) return absl::OkStatus();
    }
    return plain_.Run(stream);
  }

 private:
  Scratch reused_;  // The two run in turn, so they take the same memory.
  Plain plain_;
  std::optional<RefinedSolve> refined_;
};

}  // namespace linalg::cuda
