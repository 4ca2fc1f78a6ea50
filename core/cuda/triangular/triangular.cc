// triangular_solve and inspect_triangles.
#include <optional>

#include "core/cuda/array/launchers.h"
#include "core/cuda/common/launchers.h"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/regrouping.h"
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

class TriangularSolve {
 public:
  TriangularSolve(const KernelCall& call, Scratch& scratch)
      : systems_(SystemsOf(call, call.operands[0])), passes_(PassesOf(*call.attributes)) {
    const auto& [count, a, b, x, info, pivots] = systems_;
    if (IsSmallSquare(a) || SuitsBlockedSubstitution(count, a, b)) return;
    work_ = scratch.TakeMatrices(b.dtype, count, b.rows, b.cols);
    flags_ = scratch.TakeMatrices(DType::kInt32, 2 * count, 1, 1);
    if (b.rows > 0 && b.cols > 0) bare_.emplace(count, a, *work_, scratch);
  }

  absl::Status Run(CudaStream& stream) const {
    if (work_) return SolveAndRepair(stream, *work_);
    return Check(IsSmallSquare(systems_.a)
                     ? LaunchRegrouped(stream, LaunchSmallTriangles, systems_, SmallMatrixKind::kTriangle, passes_)
                     : LaunchBlockedSubstitution(stream, systems_, passes_, /*mirrored=*/false));
  }

 private:
  // By a BareSubstitution, and then again by the fallback kernel where that cannot be trusted.
  absl::Status SolveAndRepair(CudaStream& stream, const MatrixBatch& work) const {
    const auto& [count, a, b, x, info, pivots] = systems_;
    const MatrixBatch& statuses = flags_;
    LINALG_RETURN_IF_ERROR(stream.Clear(2 * count, flags_));
    if (bare_) {
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, b, work)));
      LINALG_RETURN_IF_ERROR(bare_->Run(stream, passes_));
    }
    LINALG_RETURN_IF_ERROR(Check(LaunchInspectTriangles(stream, count, a, passes_, work, flags_.item<int32_t>(count),
                                                        statuses.item<int32_t>(0))));
    LINALG_RETURN_IF_ERROR(
        Check(LaunchRepairSolutions(stream, count, statuses, a, passes_, /*origins=*/AbsentBatch(), b, work)));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, work, x)));
    return Check(LaunchWriteInfo(stream, count, statuses, info));
  }

  LinearSystems systems_;
  Passes passes_;
  std::optional<MatrixBatch> work_;       // Unset where one kernel does it all.
  MatrixBatch flags_;                     // The statuses, and then which items are suspect.
  std::optional<BareSubstitution> bare_;  // Unset if x is empty.
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<TriangularSolve>("triangular_solve");
  registry.Add("inspect_triangles", [](cudaStream_t stream, const KernelCall& call) {
    const bool hermitian = call.attributes->At<bool>("hermitian");
    return LaunchFindTriangleFaults(stream, call.count, call.operands[0], hermitian, call.results[0]);
  });
});

}  // namespace
}  // namespace linalg::cuda
