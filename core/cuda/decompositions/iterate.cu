#include "core/algorithms/spectrum.h"
#include "core/algorithms/team.h"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/decompositions/launchers.h"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::Rotation;

// In shared memory, an item has for each row its d, its e, and the current sweep's rotation for each set of vectors.
__host__ __device__ constexpr int NumbersPerRow(int sets) { return 2 + 2 * sets; }

template <class T, int kStride>
struct Strided {
  __device__ T& operator[](int i) const { return data[i * kStride]; }

  T* data;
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
      const auto* rotations = &At<Rotation<R>>(reduced.rotations[set], item);
      for (int last = n - 1; last > 0; --last) {
        for (int sweep = 0; sweep < sweeps[last]; ++sweep, rotations += RecordedLength<R>(last)) {
#pragma unroll 1
          for (int i = 0; i < last; ++i) rotations[i].Apply(z[i * step], z[(i + 1) * step]);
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
  __device__ SweepTeam(const Reduced& reduced, int n, int lanes, int64_t item, R* rows)
      : reduced_(reduced), n_(n), lanes_(lanes), lane_(threadIdx.x & (lanes - 1)), item_(item), rows_(rows) {}

  __device__ Rotation<R>& staged(int set, int i) const {
    return reinterpret_cast<Rotation<R>*>(rows_ + i * NumbersPerRow(kSets))[1 + set];
  }

  template <class F>
  __device__ __forceinline__ void ForRows(int begin, int end, const F& f) const {
#pragma unroll 2
    for (int i = begin + lane_; i < end; i += lanes_) f(i);
  }
  __device__ R Sum(R x) const {
#pragma unroll 1
    for (int apart = lanes_ / 2; apart > 0; apart /= 2) x += __shfl_xor_sync(kWholeWarp, x, apart);
    return x;
  }
  __device__ R Largest(R x) const {
#pragma unroll 1
    for (int apart = lanes_ / 2; apart > 0; apart /= 2) x = algorithms::Max(x, __shfl_xor_sync(kWholeWarp, x, apart));
    return x;
  }
  __device__ static void Sync() { __syncwarp(); }
  __device__ bool leads_line() const { return lane_ == 0; }
  __device__ static bool AnyItem(bool mask) { return __any_sync(kWholeWarp, mask); }

  template <class Sweep>
  __device__ __forceinline__ void Lead(R first, int last, bool active, const Sweep& sweep) const {
    Sync();
    if (kSets > 0 && active && recorded_ + RecordedLength<R>(last) > reduced_.capacity) {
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
  __device__ __forceinline__ void Record(int first, int last) const {
    const int length = RecordedLength<R>(last);
#pragma unroll
    for (int set = 0; set < kSets; ++set) {
      Rotation<R>* const record = &At<Rotation<R>>(reduced_.rotations[set], item_) + recorded_;
      ForRows(0, length, [&](int i) { record[i] = i >= first && i < last ? staged(set, i) : Rotation<R>{1, 0}; });
    }
    recorded_ += length;
    counted_ = last == counted_last_ ? counted_ + 1 : 1;
    counted_last_ = last;
    if (leads_line()) At<int32_t>(reduced_.sweeps, item_, last) = counted_;
  }

  const Reduced& reduced_;
  int n_, lanes_, lane_;
  int64_t item_;
  R* rows_;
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
  R* const rows = reinterpret_cast<R*>(SharedMemory() + slot * item_bytes);
  const SweepTeam<R, kSets> team(reduced, n, lanes, item, rows);
  const Strided<R, NumbersPerRow(kSets)> d{rows};
  const Strided<R, NumbersPerRow(kSets)> e{rows + 1};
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
      if constexpr (kSets > 0) {
        team.staged(0, i) = right;
        team.staged(1, i) = left;
      }
    });
  } else {
    converged = algorithms::DiagonalizeTridiagonal<R>(team, n, d, e, [&](int i, Rotation<R> rotation) {
      if constexpr (kSets > 0) team.staged(0, i) = rotation;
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
  const int sets = problems.sets();
  // An odd number of pairs puts the same row of neighbouring items in different banks.
  const int item_bytes = (problems.n() * NumbersPerRow(sets) / 2 | 1) * sizeof(Rotation<R>);
  const int lanes = tuning::IteratingLanes(problems.count, item_bytes);
  const int items = kWarpSize / lanes;
  return LaunchKernel(sets > 0 ? IterateKernel < R, kSvd, kSvd ? 2 : 1 > : IterateKernel<R, kSvd, 0>,
                      DivideRoundingUp(problems.count, items), kWarpSize, items * item_bytes, stream, problems.count,
                      problems.n(), lanes, item_bytes, reduced);
}

}  // namespace

cudaError_t LaunchIterate(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  return WithNumber(problems.a.dtype, [&]<class T>() {
    using R = algorithms::RealOf<T>;
    return (problems.is_svd() ? Launch<R, true> : Launch<R, false>)(stream, problems, reduced);
  });
}

}  // namespace linalg::cuda
