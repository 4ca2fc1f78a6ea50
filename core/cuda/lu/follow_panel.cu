// Carries a factored panel's swaps and eliminations to the top rows of other columns, with one thread for each column.
#include "core/cuda/common/grid.cuh"
#include "core/cuda/lu/launchers.h"

namespace linalg::cuda {
namespace {

constexpr int kThreads = 64;
constexpr int kMovesAtOnce = 16;

// Columns from `begin` on, less the panel's own. Those between the panel and `solved_end` are solved for.
struct Followers {
  int64_t begin, solved_end;
  bool swapped;
  unsigned blocks_per_item;
};

// A row below the top can only have come from the top, so the top is read first and written last.
template <class T>
__device__ void MoveDisplaced(T* column, int64_t stride, const PanelMoves& moves, int width) {
#pragma unroll 1
  for (int first = 0; first < width; first += kMovesAtOnce) {
    T displaced[kMovesAtOnce];
#pragma unroll
    for (int k = 0; k < kMovesAtOnce; ++k) displaced[k] = column[min(first + k, width - 1) * stride];
#pragma unroll
    for (int k = 0; k < kMovesAtOnce; ++k) {
      if (const int row = moves.destinations[first + k]; row >= width) column[row * stride] = displaced[k];
    }
  }
}

template <class T>
__global__ __launch_bounds__(kThreads) void FollowPanelKernel(TallPanel panel, Followers followers) {
  __shared__ PanelMoves moves;
  __shared__ T lower[kPanelWidth][kPanelWidth];
  const int64_t t = blockIdx.x / followers.blocks_per_item;
  const int64_t stride = panel.lu.row_stride;
  const int width = panel.width;
  T* const top_row = static_cast<T*>(panel.lu.data) + t * panel.lu.item_stride + panel.first * stride;
  if (const int k = threadIdx.x; k < kPanelWidth) {
    const bool moved = followers.swapped && k < width;
    moves.origins[k] = moved ? panel.moves[t].origins[k] : min(k, width - 1);
    moves.destinations[k] = moved ? panel.moves[t].destinations[k] : 0;
  }
#pragma unroll
  for (int pass = 0; pass < kPanelWidth * kPanelWidth / kThreads; ++pass) {
    const int i = (pass * kThreads + threadIdx.x) / kPanelWidth;
    const int k = threadIdx.x % kPanelWidth;
    lower[i][k] = k < i && i < width ? top_row[i * stride + panel.first + k] : T{};
  }
  __syncthreads();

  const int64_t j = followers.begin + int64_t{blockIdx.x % followers.blocks_per_item} * kThreads + threadIdx.x;
  if (j >= panel.lu.cols || (j >= panel.first && j < panel.first + width)) return;
  T* const column = top_row + j;
  T top[kPanelWidth];
#pragma unroll
  for (int k = 0; k < kPanelWidth; ++k) top[k] = column[moves.origins[k] * stride];
  if (followers.swapped) MoveDisplaced(column, stride, moves, width);
  if (j > panel.first && j < followers.solved_end) {
#pragma unroll
    for (int i = 1; i < kPanelWidth; ++i) {
#pragma unroll
      for (int k = 0; k < i; ++k) top[i] = SubtractProduct(top[i], lower[i][k], top[k]);
    }
  }
#pragma unroll
  for (int k = 0; k < kPanelWidth; ++k) {
    if (k < width) column[k * stride] = top[k];
  }
}

}  // namespace

cudaError_t LaunchFollowPanel(cudaStream_t stream, const TallPanel& panel, int64_t begin, int64_t solved_end,
                              bool swapped) {
  const auto blocks_per_item = static_cast<unsigned>(DivideRoundingUp(panel.lu.cols - begin, kThreads));
  return WithDeviceScalar(panel.lu.dtype, [&]<class T>() {
    return LaunchKernel(FollowPanelKernel<T>, panel.count * blocks_per_item, kThreads, 0, stream, panel,
                        Followers{begin, solved_end, swapped, blocks_per_item});
  });
}

}  // namespace linalg::cuda
