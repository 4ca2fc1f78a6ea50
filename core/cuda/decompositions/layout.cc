// Where the kernels of this folder keep an item.
#include <algorithm>

#include "core/cuda/decompositions/launchers.h"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int kWarpSize = 32;
constexpr int kBankBytes = 128;  // Of all the banks of shared memory together.

int64_t RoundUp(int64_t x, int64_t step) { return (x + step - 1) / step * step; }

// Teams follow one another with no regard to warps, so this many of them leave the fewest threads over.
int TeamsOfBlock(int team_threads, int64_t team_bytes) {
  int best = 1;
  const auto use = [&](int teams) {
    return 1.0 * teams * team_threads / RoundUp(int64_t{teams} * team_threads, kWarpSize);
  };
  for (int teams = 2;
       teams * team_threads <= tuning::kMostPackedThreads && teams * team_bytes <= tuning::kMostPackedBytes; ++teams) {
    if (best * team_threads <= kWarpSize || use(teams) > use(best) + 0.03) best = teams;
  }
  return best;
}

}  // namespace

TeamLayout TeamLayout::For(DType dtype, int rows, int cols, int lanes, int64_t vector_bytes, int64_t shared_limit) {
  TeamLayout layout{.lines = std::min(cols, tuning::kMostTeamThreads / lanes), .lanes = lanes};
  // Each item starts in the bank after the last that a row of its neighbour has, and never in the same one.
  layout.vectors_stride = static_cast<int>(RoundUp(vector_bytes, kBankBytes) +
                                           std::max<int64_t>(RoundUp(cols * SizeOf(dtype), 16) % kBankBytes, 16));
  layout.items = TeamsOfBlock(layout.lines * lanes, int64_t{rows} * cols * SizeOf(dtype) + layout.vectors_stride);
  int64_t elements = 0;
  if (lanes == 1) {
    // The items lie side by side, so that the threads of a warp are in different banks whichever way they go.
    layout.row_stride = layout.items * cols | 1;
    layout.col_stride = 1;
    layout.item_stride = cols;
    elements = int64_t{rows} * layout.row_stride;
  } else {
    layout.row_stride = 1;
    layout.col_stride = static_cast<int>(RoundUp(rows, lanes) | (lanes < kWarpSize / 2 ? lanes : 0));
    layout.item_stride = layout.col_stride * cols;
    elements = int64_t{layout.items} * layout.item_stride;
  }
  const int64_t matrix_bytes = RoundUp(elements * SizeOf(dtype), 16);
  layout.is_shared = matrix_bytes + int64_t{layout.items} * layout.vectors_stride <= shared_limit;
  layout.vectors_offset = layout.is_shared ? static_cast<int>(matrix_bytes) : 0;
  if (!layout.is_shared) layout.item_stride = static_cast<int>(elements);
  layout.shared_bytes = layout.vectors_offset + layout.items * layout.vectors_stride;
  return layout;
}

TeamLayout QrLayout(const QrProblems& problems, int64_t shared_limit) {
  const MatrixBatch& a = problems.a;
  const auto rows = static_cast<int>(a.rows);
  const auto cols = static_cast<int>(std::max(a.cols, problems.q.cols));
  const auto with_lanes = [&](int lanes) {
    return TeamLayout::For(a.dtype, rows, cols, lanes, 4 * a.cols * SizeOf(a.dtype), shared_limit);
  };
  const TeamLayout layout = with_lanes(tuning::ReflectingLanes(rows, cols, SizeOf(a.dtype)));
  return layout.is_shared ? layout : with_lanes(kWarpSize);
}

Reduced::Reduced(const SpectrumProblems& problems, Scratch& scratch, int64_t shared_limit) {
  const int n = problems.n();
  const int64_t count = problems.count;
  const DType dtype = problems.a.dtype;
  const DType real = RealDTypeOf(dtype);
  // The replay needs up to 17 KiB beside the matrix, for a block's rotations and its own vectors.
  const int64_t room = shared_limit - (17 << 10) + 7 * n * SizeOf(dtype);
  const int64_t vector_bytes = 7 * n * SizeOf(dtype);
  layout = TeamLayout::For(dtype, n, n, /*lanes=*/1, vector_bytes, std::min(room, shared_limit));
  // The kernels for shared memory have one lane, so a layout with more must not land there, though it can be smaller.
  if (!layout.is_shared)
    layout = TeamLayout::For(dtype, n, n, tuning::kGlobalSvdLanes, vector_bytes, /*shared_limit=*/0);
  work = scratch.TakeMatrices(dtype, count, layout.is_shared ? 0 : layout.item_stride, 1);
  diagonals = scratch.TakeMatrices(real, count, 2 * n + 2, 1);
  sweeps = scratch.TakeMatrices(DType::kInt32, count, n, 1);
  capacity = tuning::RecordedRotations(n);
  for (int set = 0; set < 2; ++set) {
    const int64_t taken = set < problems.sets() ? count : 0;
    // The replay goes along rows, which in global memory must lie side by side.
    factors[set] =
        layout.is_shared ? TakeRowMajor(scratch, dtype, taken, n, n) : scratch.TakeMatrices(dtype, taken, n, n);
  }
  rotations = scratch.TakeMatrices(real == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128, count,
                                   int64_t{problems.sets()} * (capacity + kWarpSize), 1);
}

}  // namespace linalg::cuda
