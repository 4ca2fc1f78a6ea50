// swap_rows: the swaps become one permutation, which a single pass over the matrix then applies.
#include "core/ops/swap_rows.h"

#include "core/cuda/kernels/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/status.h"
#include "core/ops/registry.h"

namespace linalg::cuda {
namespace {

class SwapRows {
 public:
  SwapRows(const KernelCall& call, Scratch& scratch)
      : call_(call),
        permutations_(DistinctItems(call.operands[1], call.count)),
        origins_(scratch.TakeMatrices(DType::kInt64, permutations_, call.operands[0].rows, 1)) {}

  absl::Status Run(CudaLane& lane) const {
    const SwapSequence swaps = SwapSequence::From(*call_.attributes, call_.operands[1].rows);
    const MatrixBatch pivots = Rows(call_.operands[1], swaps.first_pivot, swaps.count, swaps.pivot_step);
    LINALG_RETURN_IF_ERROR(
        Check(LaunchRowOrigins(lane.stream(), permutations_, pivots, swaps.first_row, swaps.row_step, origins_)));
    return Check(LaunchGatherRows(lane.stream(), call_.count, origins_, call_.operands[0], call_.results[0]));
  }

 private:
  const KernelCall& call_;
  int64_t permutations_;
  MatrixBatch origins_;
};

}  // namespace

void AddSwapRowsKernels(KernelTable& table) { AddKernels<SwapRows>(table, SwapRowsOperation()); }

}  // namespace linalg::cuda
