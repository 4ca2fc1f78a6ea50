#include "core/algorithms/spectrum.h"
#include "core/algorithms/team.h"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/decompositions/launchers.h"
#include "core/cuda/decompositions/rotations.cuh"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::Rotation;

// In shared memory, an item has for each row its d and its e. After all those come the current sweep's rotations.
template <class R>
struct Diagonal {
  __device__ R& operator[](int i) const { return data[2 * i]; }

  R* data;
};

// Makes room in an item's record by applying it to the factors.
template <class R>
__device__ __noinline__ void Flush(const Reduced& reduced, int64_t item, int n, int sets) {
  int32_t* const sweeps = &At<int32_t>(reduced.sweeps, item);
  for (int set = 0; set < sets; ++set) {
    const MatrixBatch& factor = reduced.factors[set];
    const int parts = factor.dtype == reduced.diagonals.dtype ? 1 : 2;
    const int64_t step = factor.col_stride * parts;
    for (int row = 0; row < n * parts; ++row) {
      R* const z = static_cast<R*>(factor.data) +
                   (item * factor.item_stride + row / parts * factor.row_stride) * parts + row % parts;
      const auto* rotations = &At<Rotation<R>>(reduced.rotations, item) + set;
      for (int last = n - 1; last > 0; --last) {
        for (int sweep = 0; sweep < sweeps[last]; ++sweep, rotations += RecordedRows<R>(last, sets) * sets) {
#pragma unroll 1
          for (int i = 0; i < last; ++i) rotations[i * sets].Apply(z[i * step], z[(i + 1) * step]);
        }
      }
    }
  }
  for (int last = 0; last < n; ++last) sweeps[last] = 0;
}

// Neighbouring lanes, as many as a power of two, on the terms of algorithms::MaskedSweeps. The first makes the sweeps;
// all share the searches between those, and the writing of the record. The teams of a warp keep step.
template <class R, int kSets>
class SweepTeam : public algorithms::Alone<> {
 public:
  using Entry = Rotations<R, std::max(kSets, 1)>;

  __device__ SweepTeam(const Reduced& reduced, int n, int lanes, int64_t item, Entry* staged)
      : reduced_(reduced),
        n_(n),
        lanes_(lanes),
        lane_(threadIdx.x & (lanes - 1)),
        item_(item),
        staged_(staged),
        record_(reinterpret_cast<Entry*>(&At<Rotation<R>>(reduced.rotations, item))),
        sweeps_(&At<int32_t>(reduced.sweeps, item)) {}

  template <class F>
  __device__ __forceinline__ void ForRows(int begin, int end, const F& f) const {
#pragma unroll 1
    for (int i = begin + lane_; i < end; i += lanes_) f(i);
  }
  __device__ R Sum(R x) const {
    return Reduce(x, [](R a, R b) { return a + b; });
  }
  __device__ R Largest(R x) const {
    return Reduce(x, [](R a, R b) { return algorithms::Max(a, b); });
  }
  __device__ static void Sync() { __syncwarp(); }
  __device__ bool leads_line() const { return lane_ == 0; }
  __device__ static bool AnyItem(bool mask) { return __any_sync(kWholeWarp, mask); }

  template <class Sweep>
  __device__ __forceinline__ void Lead(R first, int last, bool active, const Sweep& sweep) const {
    Sync();
    if (kSets > 0 && active && recorded_ + RecordedRows<R>(last, kSets) > reduced_.capacity) {
      if (leads_line()) Flush<R>(reduced_, item_, n_, kSets);
      recorded_ = counted_ = 0;
    }
    if (active && leads_line()) sweep(true);
    Sync();
    if (kSets > 0 && active) Record(static_cast<int>(first), last);
  }

  template <class Step>
  __device__ __forceinline__ static void ForSwept(R first, int last, bool /*active*/, const Step& step) {
    const auto top = static_cast<int>(first);
    __builtin_assume(top >= 0);
    step(top, false, true);
#pragma unroll 2
    for (int i = top + 1; i < last; ++i) step(i, true, true);
  }

 private:
  // There are at least two lanes.
  template <class Combine>
  __device__ __forceinline__ R Reduce(R x, const Combine& combine) const {
    x = combine(x, __shfl_xor_sync(kWholeWarp, x, 1));
#pragma unroll 1
    for (int apart = 2; apart < lanes_; apart *= 2) x = combine(x, __shfl_xor_sync(kWholeWarp, x, apart));
    return x;
  }

  __device__ __forceinline__ void Record(int first, int last) const {
    // Each lane writes 16 bytes at a time. What follows the last row is never applied.
    constexpr int kWidth = 16 / sizeof(Rotation<R>);
    using Packed = Pack<Rotation<R>, kWidth>;
    const int rows = RecordedRows<R>(last, kSets);
    auto* const record = reinterpret_cast<Packed*>(record_ + recorded_);
    ForRows(0, rows * kSets / kWidth, [&](int pack) {
      Packed packed = reinterpret_cast<const Packed*>(staged_)[pack];
#pragma unroll
      for (int k = 0; k < kWidth; ++k) packed.at[k] = packed.at[k].If(pack * kWidth + k >= first * kSets);
      record[pack] = packed;
    });
    recorded_ += rows;
    counted_ = last == counted_last_ ? counted_ + 1 : 1;
    counted_last_ = last;
    if (leads_line()) sweeps_[last] = counted_;
  }

  const Reduced& reduced_;
  int n_, lanes_, lane_;
  int64_t item_;
  const Entry* staged_;
  Entry* record_;
  int32_t* sweeps_;
  mutable int recorded_ = 0;
  // The sweeps that have ended at one row.
  mutable int counted_ = 0;
  mutable int counted_last_ = 0;
};

// A team with no item iterates on zeros, which need no sweep.
template <class R, bool kSvd, int kSets>
__global__ __launch_bounds__(kWarpSize) void IterateKernel(int64_t count, int n, int lanes, int item_bytes,
                                                           const __grid_constant__ Reduced reduced) {
  const int slot = threadIdx.x / lanes;
  const int64_t item = int64_t{blockIdx.x} * (kWarpSize / lanes) + slot;
  const bool has_item = item < count;
  using Team = SweepTeam<R, kSets>;
  const Diagonal<R> d{reinterpret_cast<R*>(SharedMemory() + slot * item_bytes)};
  const Diagonal<R> e{d.data + 1};
  auto* const staged = reinterpret_cast<Team::Entry*>(&d[n + n % 2]);
  const Team team(reduced, n, lanes, item, staged);
  R* const diagonals = &At<R>(reduced.diagonals, item);
  team.ForRows(0, n, [&](int i) {
    d[i] = has_item ? diagonals[i] : 0;
    e[i] = has_item ? diagonals[n + i] : 0;
    if (kSets > 0 && has_item) At<int32_t>(reduced.sweeps, item, i) = 0;
  });
  team.Sync();

  bool converged;
  if constexpr (kSvd) {
    converged = algorithms::DiagonalizeBidiagonal<R>(team, n, d, e, [&](int i, Rotation<R> left, Rotation<R> right) {
      if constexpr (kSets > 0) staged[i] = {{right, left}};
    });
  } else {
    converged = algorithms::DiagonalizeTridiagonal<R>(team, n, d, e, [&](int i, Rotation<R> rotation) {
      if constexpr (kSets > 0) staged[i] = {{rotation}};
    });
  }
  if (!has_item) return;
  team.ForRows(0, n, [&](int i) { diagonals[i] = d[i]; });
  if (!team.leads_line()) return;
  const auto outcome = algorithms::Outcome<R>::Of(diagonals[2 * n], converged);
  diagonals[2 * n] = outcome.unscaling;
  diagonals[2 * n + 1] = outcome.info;
}

template <class R, bool kSvd>
cudaError_t Launch(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  const int n = problems.n();
  const int sets = problems.sets();
  // An odd number of 16 bytes puts the same row of neighbouring items in different banks.
  const int item_bytes = (n + n % 2 + RecordedRows<R>(n, sets) * sets) * sizeof(Rotation<R>) | 16;
  const int lanes = tuning::IteratingLanes(problems.count, item_bytes);
  const int items = kWarpSize / lanes;
  return LaunchKernel(sets > 0 ? IterateKernel < R, kSvd, kSvd ? 2 : 1 > : IterateKernel<R, kSvd, 0>,
                      DivideRoundingUp(problems.count, items), kWarpSize, items * item_bytes, stream, problems.count, n,
                      lanes, item_bytes, reduced);
}

}  // namespace

cudaError_t LaunchIterate(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  return WithNumber(problems.a.dtype, [&]<class T>() {
    using R = algorithms::RealOf<T>;
    return (problems.is_svd() ? Launch<R, true> : Launch<R, false>)(stream, problems, reduced);
  });
}

}  // namespace linalg::cuda
