// Solving from factors of any size: in one launch, or by a BareSubstitution and then again by the fallback kernel where
// that cannot be trusted.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/common/launchers.h"
#include "core/cuda/inverse/conditioning.h"
#include "core/cuda/lu/factorization.h"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/regrouping.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/cuda/triangular/bare_substitution.h"
#include "core/cuda/triangular/launchers.h"
#include "core/cuda/tuning.h"
#include "core/ops/attributes.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// Writes the results of `call`, x and info, for op(A) x = b.
class Substitution {
 public:
  Substitution(const KernelCall& call, Scratch& scratch, const Factors& factors, Transpose op, const MatrixBatch& b)
      : call_(call),
        factors_(factors),
        transposed_(op != Transpose::kNone),
        conjugate_((op == Transpose::kConjugateTranspose) != factors.lu.conjugate),
        b_(ConjugatedIf(conjugate_, b)) {
    factors_.lu = AsStored(factors.lu);
    if (b.rows == 0 || b.cols == 0) return;
    if (b.rows <= tuning::kLargestSmallLu) {
      screen_ = Screen::kDone;
    } else if (SuitsBlockedSubstitution(call.count, factors.lu, b)) {
      screen_ = Screen::kBounded;
    }
    if (screen_ != Screen::kNone) return;
    origins_ = scratch.TakeMatrices(DType::kInt64, DistinctItems(factors.pivots, call.count), b.rows, 1);
    work_ = scratch.TakeMatrices(b.dtype, call.count, b.rows, b.cols);
    bare_.emplace(call.count, Triangles(), work_, scratch);
  }

  // A single launch judges the factors itself.
  bool NeedsStatuses() const { return screen_ == Screen::kNone; }
  Screen screen() const { return screen_; }

  absl::Status Run(CudaStream& stream) const {
    const MatrixBatch a = ConjugatedIf(conjugate_, Triangles());
    const LinearSystems systems{call_.count,    a, ConjugatedIf(conjugate_, b_), call_.results[0], call_.results[1],
                                factors_.pivots};
    if (screen_ == Screen::kDone) return Check(LaunchRegrouped(stream, LaunchSmallSubstitution, systems, transposed_));
    if (screen_ == Screen::kBounded) {
      return Check(LaunchBlockedSubstitution(stream, systems, LuPasses(transposed_), /*mirrored=*/false));
    }
    if (bare_) LINALG_RETURN_IF_ERROR(Solve(stream, *bare_));
    return Check(LaunchWriteInfo(stream, call_.count, factors_.statuses, call_.results[1]));
  }

 private:
  // With P A = L U, the swaps apply to b; for the transpose, U' L' P, they are undone in x.
  absl::Status Solve(CudaStream& stream, const BareSubstitution& bare) const {
    const int64_t count = call_.count;
    const int64_t n = b_.rows;
    const int64_t first_swap = transposed_ ? n - 1 : 0;
    const int64_t swap_step = transposed_ ? -1 : 1;
    LINALG_RETURN_IF_ERROR(
        Check(LaunchRowOrigins(stream, DistinctItems(factors_.pivots, count),
                               Rows(factors_.pivots, first_swap, n, swap_step), first_swap, swap_step, origins_)));
    LINALG_RETURN_IF_ERROR(Check(transposed_ ? LaunchCopy(stream, count, b_, work_)
                                             : LaunchGatherRows(stream, count, origins_, b_, work_)));

    const Passes passes = LuPasses(transposed_);
    LINALG_RETURN_IF_ERROR(bare.Run(stream, passes));
    LINALG_RETURN_IF_ERROR(
        Check(LaunchRepairSolutions(stream, count, factors_.statuses, Triangles(), passes,
                                    transposed_ ? MatrixBatch{.present = false} : origins_, b_, work_)));

    const MatrixBatch solution = ConjugatedIf(conjugate_, work_);
    const MatrixBatch& x = call_.results[0];
    return Check(transposed_ ? LaunchGatherRows(stream, count, origins_, solution, x)
                             : LaunchCopy(stream, count, solution, x));
  }

  MatrixBatch Triangles() const { return transposed_ ? factors_.lu.Transposed() : factors_.lu; }  // Of op(A).

  const KernelCall& call_;
  Factors factors_;
  bool transposed_;
  // The factors are used as stored, since conj(A) x = b is A conj(x) = conj(b).
  bool conjugate_;
  MatrixBatch b_;
  Screen screen_ = Screen::kNone;  // Also tells the way: the small kernel, the blocked one, or the rest.
  MatrixBatch origins_;
  MatrixBatch work_;
  std::optional<BareSubstitution> bare_;  // Unset if x is empty.
};

}  // namespace linalg::cuda
