// triangular_solve.
#include <optional>

#include "core/cuda/operations.h"
#include "core/cuda/small_systems.h"
#include "core/cuda/status.h"
#include "core/cuda/substitution.h"
#include "core/ops/registry.h"
#include "core/ops/triangles.h"

namespace linalg::cuda {
namespace {

Passes PassesOf(const Attributes& attributes) {
  const Pass pass = HasUnitDiagonal(attributes) ? Pass::kUnit : Pass::kStored;
  return SolvedTriangle(attributes) == Triangle::kLower ? Passes{.lower = pass} : Passes{.upper = pass};
}

// By the vendor, and then again by the careful kernel where that cannot be trusted.
class VendorSolve {
 public:
  VendorSolve(const KernelCall& call, Scratch& scratch)
      : call_(call),
        a_(call.operands[0]),
        b_(call.operands[1]),
        triangles_(a_, call.count, scratch),
        work_(scratch.TakeMatrices(b_.dtype, call.count, b_.rows, b_.cols)),
        flags_(scratch.TakeMatrices(DType::kInt32, 2 * call.count, 1, 1)),
        pointers_(scratch.Take<void*>(Blas::PointersFor(call.count))) {}

  absl::Status Run(CudaLane& lane, Passes passes) const {
    cudaStream_t stream = lane.stream();
    const int64_t count = call_.count;
    const MatrixBatch& verdicts = flags_;
    LINALG_RETURN_IF_ERROR(lane.Clear(2 * count, flags_));
    if (work_.rows > 0 && work_.cols > 0) {
      LINALG_RETURN_IF_ERROR(triangles_.Prepare(stream));
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, b_, work_)));
      LINALG_RETURN_IF_ERROR(SolveTrianglesByVendor(lane, count, triangles_.readable(), passes, work_, pointers_));
    }
    LINALG_RETURN_IF_ERROR(Check(LaunchInspectTriangles(stream, count, a_, passes, work_, flags_.item<int32_t>(count),
                                                        verdicts.item<int32_t>(0))));
    LINALG_RETURN_IF_ERROR(
        Check(LaunchRepairSolutions(stream, count, verdicts, a_, passes, /*origins=*/{.present = false}, b_, work_)));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, work_, call_.results[0])));
    return Check(LaunchWriteInfo(stream, count, verdicts, call_.results[1]));
  }

 private:
  const KernelCall& call_;
  const MatrixBatch& a_;
  const MatrixBatch& b_;
  BlasInput triangles_;
  MatrixBatch work_;
  MatrixBatch flags_;  // The verdicts, and then which items are suspect.
  void** pointers_;
};

class TriangularSolve {
 public:
  TriangularSolve(const KernelCall& call, Scratch& scratch) : call_(call) {
    const MatrixBatch& a = call.operands[0];
    const MatrixBatch& b = call.operands[1];
    if (IsSmallSquare(a) || (b.rows > 0 && b.cols > 0 && SuitsBlockedSubstitution(call.count, a, b))) return;
    vendor_.emplace(call, scratch);
  }

  absl::Status Run(CudaLane& lane) const {
    const Passes passes = PassesOf(*call_.attributes);
    if (vendor_) return vendor_->Run(lane, passes);
    const MatrixBatch& a = call_.operands[0];
    const MatrixBatch& b = call_.operands[1];
    return Check(IsSmallSquare(a)
                     ? SolveSmallTriangles(lane.stream(), call_.count, a, SmallMatrixKind::kTriangle, passes, b,
                                           call_.results[0], call_.results[1])
                     : LaunchBlockedPass(lane.stream(), call_.count, a, passes, b, call_.results[0], call_.results[1]));
  }

 private:
  const KernelCall& call_;
  std::optional<VendorSolve> vendor_;  // Unset where one kernel does it all.
};

}  // namespace

void AddTriangularKernels(KernelTable& table) { AddKernels<TriangularSolve>(table, TriangularSolveOperation()); }

}  // namespace linalg::cuda
