#include "core/cuda/substitution.h"

#include <utility>

#include "core/cuda/kernels/launchers.h"
#include "core/cuda/small_systems.h"
#include "core/cuda/status.h"
#include "core/cuda/tuning.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

bool SuitsBlockedSubstitution(int64_t count, const MatrixBatch& lu, const MatrixBatch& b) {
  const int64_t n = b.rows;
  const int64_t matrices = DistinctItems(lu, count);
  const int64_t columns_per_matrix = b.cols * (count / matrices);
  // The vendor takes twice as long for several columns as for one.
  const int64_t vendor_work = matrices * (columns_per_matrix > 1 ? 2 : 1);
  return n * SizeOf(b.dtype) <= tuning::kLargestBlockedSubstitutionBytes &&
         columns_per_matrix <= tuning::MostBlockedColumns(n) &&
         n <= vendor_work * tuning::kBlockedSubstitutionOrderPerMatrix;
}

absl::Status SolveTrianglesByVendor(CudaLane& lane, int64_t count, const MatrixBatch& triangles, Passes passes,
                                    const MatrixBatch& x, void** pointers) {
  for (const auto& [triangle, pass] : {std::pair(Triangle::kLower, passes.lower), {Triangle::kUpper, passes.upper}}) {
    if (pass == Pass::kSkipped) continue;
    const Diagonal diagonal = pass == Pass::kUnit ? Diagonal::kUnit : Diagonal::kStored;
    Blas& blas = lane.blas();
    if (DistinctItems(triangles, count) == 1) {
      MatrixBatch side_by_side = x;
      side_by_side.cols *= count;
      LINALG_RETURN_IF_ERROR(blas.SolveTriangular(triangles, triangle, diagonal, side_by_side));
    } else if (count > triangles.rows / tuning::kLoopedSubstitutionRatio) {
      LINALG_RETURN_IF_ERROR(blas.SolveTriangularBatch(count, triangles, triangle, diagonal, x, pointers));
    } else {
      for (int64_t t = 0; t < count; ++t) {
        LINALG_RETURN_IF_ERROR(blas.SolveTriangular(ItemsFrom(triangles, t), triangle, diagonal, ItemsFrom(x, t)));
      }
    }
  }
  return absl::OkStatus();
}

Substitution::Substitution(const KernelCall& call, Scratch& scratch, const Factors& factors, Transpose op,
                           const MatrixBatch& b)
    : call_(call),
      factors_(factors),
      transposed_(op != Transpose::kNone),
      conjugate_((op == Transpose::kConjugateTranspose) != factors.lu.conjugate),
      b_(ConjugatedIf(conjugate_, b)) {
  factors_.lu = AsStored(factors.lu);
  if (b.rows == 0 || b.cols == 0) return;
  if (b.rows <= tuning::kLargestSmallLu) {
    launch_ = SubstituteSmall;
  } else if (SuitsBlockedSubstitution(call.count, factors.lu, b)) {
    launch_ = LaunchBlockedSubstitution;
  }
  if (launch_ != nullptr) return;
  triangles_.emplace(transposed_ ? factors_.lu.Transposed() : factors_.lu, call.count, scratch);
  origins_ = scratch.TakeMatrices(DType::kInt64, DistinctItems(factors.pivots, call.count), b.rows, 1);
  work_ = scratch.TakeMatrices(b.dtype, call.count, b.rows, b.cols);
  pointers_ = scratch.Take<void*>(Blas::PointersFor(call.count));
}

absl::Status Substitution::Run(CudaLane& lane) const {
  if (launch_ != nullptr) {
    return Check(launch_(lane.stream(), call_.count,
                         ConjugatedIf(conjugate_, transposed_ ? factors_.lu.Transposed() : factors_.lu), transposed_,
                         factors_.pivots, ConjugatedIf(conjugate_, b_), call_.results[0], call_.results[1]));
  }
  if (triangles_) LINALG_RETURN_IF_ERROR(Solve(lane, *triangles_));
  return Check(LaunchWriteInfo(lane.stream(), call_.count, factors_.verdicts, call_.results[1]));
}

// With P A = L U, the swaps apply to b; for the transpose, U' L' P, they are undone in x.
absl::Status Substitution::Solve(CudaLane& lane, const BlasInput& triangles) const {
  cudaStream_t stream = lane.stream();
  const int64_t count = call_.count;
  const int64_t n = b_.rows;
  const int64_t first_swap = transposed_ ? n - 1 : 0;
  const int64_t swap_step = transposed_ ? -1 : 1;
  LINALG_RETURN_IF_ERROR(
      Check(LaunchRowOrigins(stream, DistinctItems(factors_.pivots, count),
                             Rows(factors_.pivots, first_swap, n, swap_step), first_swap, swap_step, origins_)));
  LINALG_RETURN_IF_ERROR(
      Check(transposed_ ? LaunchCopy(stream, count, b_, work_) : LaunchGatherRows(stream, count, origins_, b_, work_)));

  LINALG_RETURN_IF_ERROR(triangles.Prepare(stream));
  const Passes passes = LuPasses(transposed_);
  LINALG_RETURN_IF_ERROR(SolveTrianglesByVendor(lane, count, triangles.readable(), passes, work_, pointers_));
  LINALG_RETURN_IF_ERROR(
      Check(LaunchRepairSolutions(stream, count, factors_.verdicts, triangles.readable(), passes,
                                  transposed_ ? MatrixBatch{.present = false} : origins_, b_, work_)));

  const MatrixBatch solution = ConjugatedIf(conjugate_, work_);
  const MatrixBatch& x = call_.results[0];
  return Check(transposed_ ? LaunchGatherRows(stream, count, origins_, solution, x)
                           : LaunchCopy(stream, count, solution, x));
}

}  // namespace linalg::cuda
