#include "core/algorithms/spectrum.h"
#include "core/cuda/decompositions/block_team.cuh"
#include "core/cuda/decompositions/rotations.cuh"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::Rotation;

// Passes an item's recorded rotations to the threads that have its rows: those of a warp, or of half of one. Large
// items leave too few warps to hide the wait for memory, and prefetch.
template <class R, int kSets, bool kPrefetches>
class Replay {
 public:
  using Entry = Rotations<R, kSets>;

  // Replays kSets of the record's `sets`. `staged` has room for an entry for each thread of the block.
  __device__ Replay(const Rotation<R>* record, int sets, int width, Entry* staged)
      : sets_(kSets == 2 ? 2 : sets),
        width_(width),
        lane_(threadIdx.x & (width - 1)),
        next_(record + lane_ * sets_),
        staged_(static_cast<Entry*>(__builtin_assume_aligned(staged + threadIdx.x - lane_, 16))),
        fetched_(Fetch()) {}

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
  __device__ __forceinline__ const Entry* Stage(int length) {
    __syncwarp();
    staged_[lane_] = fetched_.If(lane_ < length);
    __syncwarp();
    next_ += RecordedRows<R>(length, sets_) * sets_;
    fetched_ = Fetch();
    if constexpr (kPrefetches) asm volatile("prefetch.global.L2 [%0];" ::"l"(next_ + 4 * kWarpSize * sets_));
    return staged_;
  }

  __device__ Entry Fetch() const { return *reinterpret_cast<const Entry*>(next_); }

  int sets_, width_, lane_;
  const Rotation<R>* next_;
  Entry* staged_;
  Entry fetched_;  // A step ahead, which hides the wait for it.
};

// A thread's rows, if it has any, are those of z, one for each set. Their entries up to kOrder stay in registers
// meanwhile; most rotations fall on those, since sweeps get shorter. With kLonger, the one row may have more.
template <int kOrder, int kSets, bool kLonger, class Replay, class R>
__device__ __forceinline__ void RotateRows(Replay replay, int n, const int* sweeps, algorithms::View<R> z,
                                           bool has_row) {
  // So many rotations are loaded together, though the last ones may be identities.
  constexpr int kGroup = kOrder <= 16 ? 2 : kOrder <= 64 ? 4 / kSets : 8;
  R rows[kSets][kOrder + 1];
  const auto for_entries = [&](const auto& f) {
#pragma unroll
    for (int j = 0; j <= kOrder; ++j) {
#pragma unroll
      for (int set = 0; set < kSets; ++set) f(rows[set][j], z(j, set), has_row && j < n && (kLonger || j < kOrder));
    }
  };
  for_entries([](R& held, const R& stored, bool exists) { held = exists ? stored : 0; });
  replay.Run(n, sweeps, [&](int last, const auto& next) {
    const Rotations<R, kSets>* rotations = nullptr;
#pragma unroll
    for (int i = 0; i < kOrder; i += kGroup) {
      if (i >= last) break;
      if (i % kWarpSize == 0) rotations = next(i);
#pragma unroll
      for (int k = i; k < i + kGroup; ++k) {
        const Rotations<R, kSets> entry = rotations[k % kWarpSize];
#pragma unroll
        for (int set = 0; set < kSets; ++set) entry.of[set].Apply(rows[set][k], rows[set][k + 1]);
      }
    }
    if (!kLonger || last <= kOrder) return;
    R carried = rows[0][kOrder];
    for (int first = kOrder; first < last; first += kWarpSize) {
      rotations = next(first);
      if (!has_row) continue;
      SetInBatches(first, min(first + kWarpSize, last), 1, z, 0, [&](int i) {
        R done = carried;
        carried = z(i + 1, 0);
        rotations[i - first].of[0].Apply(done, carried);
        return done;
      });
    }
    if (!has_row) return;
    z(last, 0) = carried;
    rows[0][kOrder] = z(kOrder, 0);
  });
  for_entries([](R held, R& stored, bool exists) {
    if (exists) stored = held;
  });
}

// Only blocks of up to this many threads have registers for a long part of each row.
constexpr int kMostThreadsForRegisters = 256;

// Rotations are real, so a complex row is two real ones, each with its own thread. The sets of vectors take turns,
// kSets at a time.
template <class T, int kOrder, int kSets, bool kShared>
__global__ __launch_bounds__(kOrder > 0 ? kMostThreadsForRegisters : tuning::kMostTeamThreads) void RotateKernel(
    const __grid_constant__ SpectrumProblems problems, int sets, const __grid_constant__ Reduced reduced,
    int staged_offset) {
  using R = algorithms::RealOf<T>;
  constexpr int kParts = sizeof(T) / sizeof(R);
  constexpr bool kLonger = kOrder == 0 || kOrder > 64 || !kShared;
  const TeamLayout& layout = reduced.layout;
  const BlockTeam<false> team(layout, problems.count);
  const int64_t item = team.item();
  const auto n = static_cast<int>(problems.a.rows);
  const int own = team.line();
  const bool has_column = own < n;
  // The phases of both sets and the columns that they are for, in the order of the results.
  T* const phases = team.VectorsIn<T>(layout);
  R* const d = reinterpret_cast<R*>(phases + 2 * n);
  int* const sources = reinterpret_cast<int*>(d + n);
  int* const sweeps = sources + n;

  const R* const diagonals = &At<R>(reduced.diagonals, item);
  const R unscaling = diagonals[2 * n];
  if (has_column) {
    d[own] = diagonals[own];
    if (sets > 0) sweeps[own] = At<int32_t>(reduced.sweeps, item, own);
    if (own == 0) At<int32_t>(problems.info, item) = static_cast<int32_t>(diagonals[2 * n + 1]);
  }
  team.Sync();
  int position = 0;
  const auto place = [&](const auto& spectrum) {
    position = static_cast<int>(spectrum.Place(algorithms::Alone(), own));
    sources[position] = own;
    At<R>(problems.values, item, position) = spectrum.Value(own);
  };
  const algorithms::Spectrum<R, false> spectrum{n, d, unscaling};
  if (has_column) problems.u.present ? place(algorithms::Spectrum<R, true>{n, d, unscaling}) : place(spectrum);

#pragma unroll 1
  for (int first = 0; first < sets; first += kSets) {
    // In shared memory, the sets lie one below another.
    const auto z = kShared ? team.MatrixIn<T, true>(layout, nullptr)
                           : algorithms::View<T>{&At<T>(reduced.factors[first], item), 1, n};
    if constexpr (kShared) {
      for (int set = 0; has_column && set < kSets; ++set) {
        const T* const column = &At<T>(reduced.factors[first + set], item) + own;
#pragma unroll 8
        for (int i = 0; i < n; ++i) z(set * n + i, own) = column[i * n];
      }
      team.Sync();
    }
    const bool has_row = own < n * kParts;
    const int row = has_row ? own : 0;
    constexpr bool kPrefetches = kLonger || kOrder == 64;
    const Replay<R, kSets, kPrefetches> replay(&At<Rotation<R>>(reduced.rotations, item) + first, sets,
                                               min(layout.lines, kWarpSize),
                                               reinterpret_cast<Rotations<R, kSets>*>(SharedMemory() + staged_offset));
    const algorithms::View<R> rows{reinterpret_cast<R*>(&z(row / kParts, 0)) + row % kParts, z.col_stride * kParts,
                                   n * z.row_stride * kParts};
    RotateRows<kOrder, kSets, kLonger>(replay, n, sweeps, rows, has_row);
    team.Sync();

    if (first == 0 && has_column) {
      phases[position] = spectrum.Phase(z, own);
      phases[n + position] = spectrum.LeftPhase(phases[position], own);
    }
    team.Sync();
    for (int set = first; has_column && set < first + kSets; ++set) {
      const MatrixBatch& result = set == 0 ? problems.v : problems.u;
      const algorithms::View<T> vectors = z.From((set - first) * n, 0);
      T* const to = &At<T>(result, item) + own;
      if (result.col_stride == 1) {
        const T* const from = &vectors(0, sources[own]);
        const T phase = phases[set * n + own];
        team.ForRows(0, n, [&](int i) { to[i * n] = algorithms::Rephased(from[i * z.row_stride], phase); });
      } else {
        team.ForRows(0, n,
                     [&](int j) { to[j * n] = algorithms::Rephased(vectors(own, sources[j]), phases[set * n + j]); });
      }
    }
    if (first + kSets < sets) team.Sync();
  }
}

template <class T, int kOrder, int kSets = 1, bool kShared = true>
cudaError_t Launch(cudaStream_t stream, const SpectrumProblems& problems, Reduced reduced) {
  using R = algorithms::RealOf<T>;
  if constexpr (kSets == 1 && kShared && kOrder > 0 && kOrder * sizeof(R) <= tuning::kMostPairedRowBytes) {
    if (problems.sets() == 2) return Launch<T, kOrder, 2>(stream, problems, reduced);
  }
  const int n = problems.n();
  const int rows = n * static_cast<int>(sizeof(T) / sizeof(R));
  TeamLayout& layout = reduced.layout;
  layout.lanes = 1;
  layout.lines = rows <= kWarpSize / 2 ? kWarpSize / 2 : DivideRoundingUp(rows, kWarpSize) * kWarpSize;
  layout.items = std::max(2 * kWarpSize / layout.lines, 1);
  layout.row_stride = n | 1;
  layout.item_stride = kSets * n * layout.row_stride;
  layout.vectors_offset = kShared ? DivideRoundingUp(layout.items * layout.item_stride * sizeof(T), 16) * 16 : 0;
  layout.vectors_stride = DivideRoundingUp(n * (2 * sizeof(T) + sizeof(R) + 2 * sizeof(int)), 16) * 16;
  const int staged_offset = layout.vectors_offset + layout.items * layout.vectors_stride;
  layout.shared_bytes = staged_offset + layout.items * layout.lines * sizeof(Rotations<R, kSets>);
  return LaunchTeams(RotateKernel<T, kOrder, kSets, kShared>, layout, problems.count, stream, problems, problems.sets(),
                     reduced, staged_offset);
}

}  // namespace

cudaError_t LaunchRotate(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  return WithNumber(problems.a.dtype, [&]<class T>() {
    const int n = problems.n();
    const bool has_registers =
        problems.sets() > 0 && n * (algorithms::kIsComplex<T> ? 2 : 1) <= kMostThreadsForRegisters;
    const bool has_tile = problems.sets() > 0 && reduced.layout.is_shared;
    const auto launch = !has_tile       ? (has_registers ? Launch<T, 64, 1, false> : Launch<T, 0, 1, false>)
                        : n <= 16       ? Launch<T, 16>
                        : n <= 32       ? Launch<T, 32>
                        : n <= 64       ? Launch<T, 64>
                        : has_registers ? Launch<T, 96>
                                        : Launch<T, 0>;
    return launch(stream, problems, reduced);
  });
}

}  // namespace linalg::cuda
