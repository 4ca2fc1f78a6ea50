// lu_factor, lu_solve and solve.
#include "core/ops/solvers/lu.h"

#include <algorithm>
#include <optional>

#include "core/cuda/array/launchers.h"
#include "core/cuda/common/launchers.h"
#include "core/cuda/inverse/singularity_check.h"
#include "core/cuda/lu/factorization.h"
#include "core/cuda/lu/refined_solve.h"
#include "core/cuda/operations.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/regrouping.h"
#include "core/cuda/status.h"
#include "core/cuda/triangular/substitution.h"

namespace linalg::cuda {
namespace {

class LuFactor {
 public:
  LuFactor(const KernelCall& call, Scratch& scratch, const Device& device) : call_(call) {
    if (!IsSmallSquare(call.operands[0])) factorization_.emplace(call, scratch, device, &call.results.front());
  }

  absl::Status Run(CudaStream& stream) const {
    if (!factorization_) {
      return Check(LaunchSmallFactor(stream, call_.count, call_.operands[0], call_.results[0], call_.results[1],
                                     call_.results[2]));
    }
    LINALG_RETURN_IF_ERROR(factorization_->Run(stream));
    const Factors& factors = factorization_->factors();
    if (factors.lu.data != call_.results[0].data) {
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, factors.lu, call_.results[0])));
    }
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, factors.pivots, call_.results[1])));
    return Check(LaunchWriteInfo(stream, call_.count, factors.statuses, call_.results[2]));
  }

 private:
  const KernelCall& call_;
  std::optional<Factorization> factorization_;  // Unset where one kernel does it all.
};

class LuSolve {
 public:
  LuSolve(const KernelCall& call, Scratch& scratch)
      : call_(call),
        distinct_(DistinctItems(call.operands[0], call.count)),
        factors_{.lu = call.operands[0],
                 .pivots = call.operands[1],
                 .statuses = scratch.TakeMatrices(DType::kInt32, distinct_, 1, 1)},
        substitution_(call, scratch, factors_, LuSolveTranspose(*call.attributes), call.operands[2]) {
    if (!ChecksSingularity(call)) return;
    check_.emplace(call.count, FactoredMatrices{.factors = factors_.lu}, substitution_.screen(), scratch);
  }

  absl::Status Run(CudaStream& stream) const {
    if (substitution_.NeedsStatuses()) {
      LINALG_RETURN_IF_ERROR(JudgeFactors(stream, distinct_, factors_.lu, factors_.statuses));
    }
    LINALG_RETURN_IF_ERROR(substitution_.Run(stream));
    return check_ ? check_->Run(stream, call_.results[1]) : absl::OkStatus();
  }

 private:
  const KernelCall& call_;
  int64_t distinct_;
  Factors factors_;
  Substitution substitution_;
  std::optional<SingularityCheck> check_;
};

class Solve {
 public:
  Solve(const KernelCall& call, Scratch& scratch, const Device& device)
      : call_(call), reused_(scratch), check_(Plan(scratch, device)) {
    if (!RefinedSolve::Suits(call)) return;
    refined_.emplace(call, reused_, device);
    scratch.Take<std::byte>(std::max<int64_t>(reused_.used_bytes() - scratch.used_bytes(), 0));
  }

  absl::Status Run(CudaStream& stream) const {
    if (refined_) {
      LINALG_ASSIGN_OR_RETURN(const bool solved, refined_->Run(stream));
      if (solved) return absl::OkStatus();
    }
    if (factorization_ && substitution_) {
      LINALG_RETURN_IF_ERROR(factorization_->Run(stream));
      LINALG_RETURN_IF_ERROR(substitution_->Run(stream));
    } else {
      LINALG_RETURN_IF_ERROR(Check(LaunchRegrouped(stream, LaunchSmallSolve, SystemsOf(call_, call_.operands[0]))));
    }
    return check_.Run(stream, call_.results[1]);
  }

 private:
  SingularityCheck Plan(Scratch& scratch, const Device& device) {
    const MatrixBatch& a = call_.operands[0];
    if (IsSmallSquare(a))
      return {call_.count, {.a = a, .b = call_.operands[1], .x = call_.results[0]}, Screen::kDone, scratch};
    const Factors& factors = factorization_.emplace(call_, scratch, device).factors();
    const Screen screen = substitution_.emplace(call_, scratch, factors, Transpose::kNone, call_.operands[1]).screen();
    return {call_.count,
            {.a = a, .factors = factors.lu, .pivots = factors.pivots, .b = call_.operands[1], .x = call_.results[0]},
            screen,
            scratch};
  }

  const KernelCall& call_;
  Scratch reused_;  // Refinement and the plain solve run in turn, so they take the same memory.
  std::optional<RefinedSolve> refined_;
  // Unset where the fused kernel does both.
  std::optional<Factorization> factorization_;
  std::optional<Substitution> substitution_;
  SingularityCheck check_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<LuFactor>("lu_factor", registry.device);
  registry.Add<LuSolve>("lu_solve");
  registry.Add<Solve>("solve", registry.device);
});

}  // namespace
}  // namespace linalg::cuda
