#include "core/algorithms/spectrum.h"
#include "core/cuda/decompositions/block_team.cuh"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::Item;
using algorithms::Rotation;

// Passes an item's recorded rotations to the threads that have its rows: those of a warp, or of half of one.
// Large items leave too few warps to hide the wait for memory, and prefetch.
template <class R, bool kPrefetches>
class Replay {
 public:
  // `staged` has room for a rotation for each thread of the block.
  __device__ Replay(const Rotation<R>* record, int width, Rotation<R>* staged)
      : width_(width),
        lane_(threadIdx.x % width),
        next_(record + lane_),
        staged_(staged + threadIdx.x - lane_),
        fetched_(*next_) {}

  // Calls sweep(last, next) for each sweep. next(first) gives its rotations from `first` on, for as many as the width,
  // and after them the identity. The halves of a warp keep step, so one may get only identities.
  template <class Sweep>
  __device__ __forceinline__ void Run(int n, const int* sweeps, const Sweep& sweep) {
    for (int last = n - 1; last > 0; --last) {
      const int own = sweeps[last];
      const int most = max(own, __shfl_xor_sync(kWholeWarp, own, kWarpSize / 2));
      for (int count = 0; count < most; ++count) {
        sweep(last, [&](int first) { return Stage(count < own ? min(last - first, width_) : 0); });
      }
    }
  }

 private:
  __device__ __forceinline__ const Rotation<R>* Stage(int length) {
    __syncwarp();
    staged_[lane_] = fetched_.If(lane_ < length);
    __syncwarp();
    next_ += RecordedLength<R>(length);
    fetched_ = *next_;
    if constexpr (kPrefetches) asm volatile("prefetch.global.L2 [%0];" ::"l"(next_ + 4 * kWarpSize));
    return staged_;
  }

  int width_, lane_;
  const Rotation<R>* next_;
  Rotation<R>* staged_;
  Rotation<R> fetched_;  // A step ahead, which hides the wait for it.
};

// A thread's row, if it has one, is z[0], z[step], ... Its entries up to kOrder stay in registers meanwhile; most
// rotations fall on those, since sweeps get shorter. With kLonger, the row may have more.
template <int kOrder, bool kLonger, class Replay, class R>
__device__ __forceinline__ void RotateRow(Replay replay, int n, const int* sweeps, R* z, int step, bool has_row) {
  // So many rotations are loaded together, though the last ones may be identities.
  constexpr int kGroup = kOrder <= 16 ? 2 : kOrder <= 64 ? 4 : 8;
  R row[kOrder + 1];
#pragma unroll
  for (int j = 0; j <= kOrder; ++j) row[j] = has_row && j < n ? z[j * step] : 0;
  replay.Run(n, sweeps, [&](int last, const auto& next) {
    const Rotation<R>* rotations = nullptr;
#pragma unroll
    for (int i = 0; i < kOrder; i += kGroup) {
      if (i >= last) break;
      if (i % kWarpSize == 0) rotations = next(i);
#pragma unroll
      for (int k = i; k < i + kGroup; ++k) rotations[k % kWarpSize].Apply(row[k], row[k + 1]);
    }
    if (!kLonger || last <= kOrder) return;
    const algorithms::View<R> rest{z, step, 0};
    R carried = row[kOrder];
    for (int first = kOrder; first < last; first += kWarpSize) {
      rotations = next(first);
      if (!has_row) continue;
      SetInBatches(first, min(first + kWarpSize, last), 1, rest, 0, [&](int i) {
        R done = carried;
        carried = rest(i + 1, 0);
        rotations[i - first].Apply(done, carried);
        return done;
      });
    }
    if (!has_row) return;
    rest(last, 0) = carried;
    row[kOrder] = rest(kOrder, 0);
  });
#pragma unroll
  for (int j = 0; j <= kOrder; ++j) {
    if (has_row && j < n) z[j * step] = row[j];
  }
}

// Only blocks of up to this many threads have registers for a long part of each row.
constexpr int kMostThreadsForRegisters = 256;

// Rotations are real, so a complex row is two real ones, each with its own thread.
template <class T, int kOrder, bool kShared>
__global__ __launch_bounds__(kOrder > 0 ? kMostThreadsForRegisters : tuning::kMostTeamThreads) void RotateKernel(
    const __grid_constant__ SpectrumProblems problems, int sets, const __grid_constant__ Reduced reduced,
    int staged_offset) {
  using R = algorithms::RealOf<T>;
  constexpr int kParts = sizeof(T) / sizeof(R);
  const TeamLayout& layout = reduced.layout;
  const BlockTeam<false> team(layout, problems.count);
  const int64_t item = team.item();
  const auto n = static_cast<int>(problems.a.rows);
  T* const phases = team.VectorsIn<T>(layout);
  R* const d = reinterpret_cast<R*>(phases + n);
  int* const sources = reinterpret_cast<int*>(d + n);
  int* const sweeps = sources + n;

  const R* const diagonals = &At<R>(reduced.diagonals, item);
  const R unscaling = diagonals[2 * n];
  team.ForColumns(0, n, [&](int j) {
    d[j] = diagonals[j];
    if (sets > 0) sweeps[j] = At<int32_t>(reduced.sweeps, item, j);
    if (j == 0) At<int32_t>(problems.info, item) = static_cast<int32_t>(diagonals[2 * n + 1]);
  });
  team.Sync();
  const auto place = [&](const auto& spectrum) {
    team.ForColumns(0, n, [&](int j) {
      const auto position = static_cast<int>(spectrum.Place(algorithms::Alone(), j));
      sources[position] = j;
      At<R>(problems.values, item, position) = spectrum.Value(j);
    });
  };
  const algorithms::Spectrum<R, false> spectrum{n, d, unscaling};
  problems.u.present ? place(algorithms::Spectrum<R, true>{n, d, unscaling}) : place(spectrum);

#pragma unroll 1
  for (int set = 0; set < sets; ++set) {
    T* const factor = &At<T>(reduced.factors[set], item);
    const auto z = kShared ? team.MatrixIn<T, true>(layout, nullptr) : algorithms::View<T>{factor, 1, n};
    if constexpr (kShared) {
      team.ForColumns(0, n, [&](int j) {
#pragma unroll 8
        for (int i = 0; i < n; ++i) z(i, j) = factor[i * n + j];
      });
      team.Sync();
    }
    const bool has_row = team.line() < n * kParts;
    const int row = has_row ? team.line() : 0;
    constexpr bool kLonger = kOrder == 0 || kOrder > 64 || !kShared;
    constexpr bool kPrefetches = kLonger || kOrder == 64;
    const Replay<R, kPrefetches> replay(&At<Rotation<R>>(reduced.rotations[set], item), min(layout.lines, kWarpSize),
                                        reinterpret_cast<Rotation<R>*>(SharedMemory() + staged_offset));
    RotateRow<kOrder, kLonger>(replay, n, sweeps, reinterpret_cast<R*>(&z(row / kParts, 0)) + row % kParts,
                               z.col_stride * kParts, has_row);
    team.Sync();

    team.ForColumns(0, n, [&](int j) {
      if (set == 0) {
        phases[j] = spectrum.Normalize(team, z, j);
      } else {
        spectrum.Multiply(team, z, j, phases[j]);
      }
    });
    team.Sync();
    const Matrix<T> result = ItemOf<T>(set == 0 ? problems.v : problems.u, item);
    team.ForColumns(0, n, [&](int own) {
      if (result.col_stride == 1) {
        const int source = sources[own];
        team.ForRows(0, n, [&](int i) { result(i, own) = z(i, source); });
      } else {
        team.ForRows(0, n, [&](int j) { result(own, j) = z(own, sources[j]); });
      }
    });
    team.Sync();
  }
}

template <class T>
cudaError_t Launch(cudaStream_t stream, const SpectrumProblems& problems, Reduced reduced) {
  using R = algorithms::RealOf<T>;
  const int n = problems.n();
  const int rows = n * static_cast<int>(sizeof(T) / sizeof(R));
  TeamLayout& layout = reduced.layout;
  layout.lanes = 1;
  layout.lines = rows <= kWarpSize / 2 ? kWarpSize / 2 : DivideRoundingUp(rows, kWarpSize) * kWarpSize;
  layout.items = std::max(2 * kWarpSize / layout.lines, 1);
  layout.row_stride = n | 1;
  layout.item_stride = n * layout.row_stride;
  const bool has_tile = layout.is_shared && problems.sets() > 0;
  layout.vectors_offset = has_tile ? DivideRoundingUp(layout.items * layout.item_stride * sizeof(T), 16) * 16 : 0;
  layout.vectors_stride = DivideRoundingUp(n * (sizeof(T) + sizeof(R) + 2 * sizeof(int)), 16) * 16;
  const int staged_offset = layout.vectors_offset + layout.items * layout.vectors_stride;
  layout.shared_bytes = staged_offset + layout.items * layout.lines * sizeof(Rotation<R>);
  const bool has_registers = problems.sets() > 0 && layout.lines <= kMostThreadsForRegisters;
  const auto kernel = !has_tile       ? (has_registers ? RotateKernel<T, 64, false> : RotateKernel<T, 0, false>)
                      : n <= 16       ? RotateKernel<T, 16, true>
                      : n <= 32       ? RotateKernel<T, 32, true>
                      : n <= 64       ? RotateKernel<T, 64, true>
                      : has_registers ? RotateKernel<T, 96, true>
                                      : RotateKernel<T, 0, true>;
  return LaunchTeams(kernel, layout, problems.count, stream, problems, problems.sets(), reduced, staged_offset);
}

}  // namespace

cudaError_t LaunchRotate(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  return WithNumber(problems.a.dtype, [&]<class T>() { return Launch<T>(stream, problems, reduced); });
}

}  // namespace linalg::cuda
