#include "core/cpu/array/transform.h"
#include "core/cpu/kernels.h"
#include "core/cpu/solvers/row_swaps.h"

namespace linalg::cpu {
namespace {

template <class T>
void SwapRows(Team& team, const KernelCall& call) {
  const MatrixBatch& pivots = call.operands[1];
  const SwapSequence swaps = SwapSequence::From(*call.attributes, pivots.rows);
  team.ForEachItem(call.count, 4 * PassCost(call.results[0]), [&](int64_t item, Team& member) {
    const auto result = Matrix<T>::Item(call.results[0], item);
    CopyMatrix(member, Matrix<const T>::Item(call.operands[0], item), result);
    ApplySwaps(member, swaps, Matrix<const int32_t>::Item(pivots, item), result);
  });
}

const Registration kSwapRows("swap_rows", []<class T>() { return SwapRows<T>; });

}  // namespace
}  // namespace linalg::cpu
