// triangular_solve and inspect_triangles.
#include <optional>

#include "core/cuda/array/launchers.h"
#include "core/cuda/common/launchers.h"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/small_systems.h"
#include "core/cuda/status.h"
#include "core/cuda/triangular/bare_substitution.h"
#include "core/cuda/triangular/launchers.h"
#include "core/ops/solvers/triangles.h"

namespace linalg::cuda {
namespace {

Passes PassesOf(const Attributes& attributes) {
  const Pass pass = HasUnitDiagonal(attributes) ? Pass::kUnit : Pass::kStored;
  return SolvedTriangle(attributes) == Triangle::kLower ? Passes{.lower = pass} : Passes{.upper = pass};
}

// By a BareSubstitution, and then again by the fallback kernel where that cannot be trusted.
class CheckedSolve {
 public:
  CheckedSolve(const KernelCall& call, Scratch& scratch)
      : call_(call),
        a_(call.operands[0]),
        b_(call.operands[1]),
        work_(scratch.TakeMatrices(b_.dtype, call.count, b_.rows, b_.cols)),
        flags_(scratch.TakeMatrices(DType::kInt32, 2 * call.count, 1, 1)) {
    if (work_.rows > 0 && work_.cols > 0) bare_.emplace(call.count, a_, work_, scratch);
  }

  absl::Status Run(CudaStream& stream, Passes passes) const {
    const int64_t count = call_.count;
    const MatrixBatch& statuses = flags_;
    LINALG_RETURN_IF_ERROR(stream.Clear(2 * count, flags_));
    if (bare_) {
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, b_, work_)));
      LINALG_RETURN_IF_ERROR(bare_->Run(stream, passes));
    }
    LINALG_RETURN_IF_ERROR(Check(LaunchInspectTriangles(stream, count, a_, passes, work_, flags_.item<int32_t>(count),
                                                        statuses.item<int32_t>(0))));
    LINALG_RETURN_IF_ERROR(
        Check(LaunchRepairSolutions(stream, count, statuses, a_, passes, /*origins=*/{.present = false}, b_, work_)));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, work_, call_.results[0])));
    return Check(LaunchWriteInfo(stream, count, statuses, call_.results[1]));
  }

 private:
  const KernelCall& call_;
  const MatrixBatch& a_;
  const MatrixBatch& b_;
  MatrixBatch work_;
  MatrixBatch flags_;                     // The statuses, and then which items are suspect.
  std::optional<BareSubstitution> bare_;  // Unset if x is empty.
};

class TriangularSolve {
 public:
  TriangularSolve(const KernelCall& call, Scratch& scratch) : call_(call) {
    const MatrixBatch& a = call.operands[0];
    const MatrixBatch& b = call.operands[1];
    if (IsSmallSquare(a) || SuitsBlockedSubstitution(call.count, a, b)) return;
    checked_.emplace(call, scratch);
  }

  absl::Status Run(CudaStream& stream) const {
    const Passes passes = PassesOf(*call_.attributes);
    if (checked_) return checked_->Run(stream, passes);
    const MatrixBatch& a = call_.operands[0];
    const MatrixBatch& b = call_.operands[1];
    return Check(IsSmallSquare(a)
                     ? SolveSmallTriangles(stream, call_.count, a, SmallMatrixKind::kTriangle, passes, b,
                                           call_.results[0], call_.results[1])
                     : LaunchBlockedPass(stream, call_.count, a, passes, b, call_.results[0], call_.results[1]));
  }

 private:
  const KernelCall& call_;
  std::optional<CheckedSolve> checked_;  // Unset where one kernel does it all.
};

absl::Status InspectTriangles(cudaStream_t stream, const KernelCall& call) {
  const bool hermitian = call.attributes->At<bool>("hermitian");
  return Check(LaunchFindTriangleFaults(stream, call.count, call.operands[0], hermitian, call.results[0]));
}

const Registration kKernels([](const Registry& registry) {
  registry.Add<TriangularSolve>("triangular_solve");
  registry.Add("inspect_triangles", InspectTriangles);
});

}  // namespace
}  // namespace linalg::cuda
