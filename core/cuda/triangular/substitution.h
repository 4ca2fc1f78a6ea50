// Solving from factors of any size: in one launch, or by a BareSubstitution and then again by the fallback kernel where
// that cannot be trusted.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/batches.h"
#include "core/cuda/inverse/conditioning.h"
#include "core/cuda/lu/factorization.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/stream.h"
#include "core/cuda/triangular/bare_substitution.h"
#include "core/cuda/tuning.h"
#include "core/ops/attributes.h"

namespace linalg::cuda {

// Writes the results of `call`, x and info, for op(A) x = b.
class Substitution {
 public:
  Substitution(const KernelCall& call, Scratch& scratch, const Factors& factors, Transpose op, const MatrixBatch& b);

  // A single launch judges the factors itself.
  bool NeedsStatuses() const { return launch_ == nullptr; }
  Screen screen() const {
    return launch_ == nullptr ? Screen::kNone : b_.rows <= tuning::kLargestSmallLu ? Screen::kDone : Screen::kBounded;
  }

  absl::Status Run(CudaStream& stream) const;

 private:
  absl::Status Solve(CudaStream& stream, const BareSubstitution& bare) const;
  MatrixBatch Triangles() const { return transposed_ ? factors_.lu.Transposed() : factors_.lu; }  // Of op(A).

  const KernelCall& call_;
  Factors factors_;
  bool transposed_;
  // The factors are used as stored, since conj(A) x = b is A conj(x) = conj(b).
  bool conjugate_;
  MatrixBatch b_;
  decltype(&LaunchSmallSubstitution) launch_ = nullptr;  // Null leaves it to the rest.
  MatrixBatch origins_;
  MatrixBatch work_;
  std::optional<BareSubstitution> bare_;  // Unset if x is empty.
};

}  // namespace linalg::cuda
