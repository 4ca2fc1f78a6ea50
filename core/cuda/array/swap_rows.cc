// swap_rows: the swaps become one permutation, which a single pass over the matrix then applies.
#include "core/ops/solvers/swap_rows.h"

#include <optional>

#include "core/cuda/array/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/status.h"

namespace linalg::cuda {
namespace {

class SwapRows {
 public:
  SwapRows(const KernelCall& call, Scratch& scratch)
      : call_(call),
        swaps_(SwapSequence::From(*call.attributes, call.operands[1].rows)),
        pivots_(Rows(call.operands[1], swaps_.first_pivot, swaps_.count, swaps_.pivot_step)),
        permutations_(DistinctItems(pivots_, call.count)) {
    const MatrixBatch& a = call.operands[0];
    if (!CanSwapRowsAtOnce(pivots_, a)) origins_ = scratch.TakeMatrices(DType::kInt64, permutations_, a.rows, 1);
  }

  absl::Status Run(CudaStream& stream) const {
    const MatrixBatch& a = call_.operands[0];
    if (!origins_) {
      return Check(
          LaunchSwapRows(stream, call_.count, pivots_, swaps_.first_row, swaps_.row_step, a, call_.results[0]));
    }
    LINALG_RETURN_IF_ERROR(
        Check(LaunchRowOrigins(stream, permutations_, pivots_, swaps_.first_row, swaps_.row_step, *origins_)));
    return Check(LaunchGatherRows(stream, call_.count, *origins_, a, call_.results[0]));
  }

 private:
  const KernelCall& call_;
  SwapSequence swaps_;
  MatrixBatch pivots_;  // In the order of the swaps.
  int64_t permutations_;
  std::optional<MatrixBatch> origins_;  // Set where a permutation is too long for shared memory.
};

const Registration kKernels([](const Registry& registry) { registry.Add<SwapRows>("swap_rows"); });

}  // namespace
}  // namespace linalg::cuda
