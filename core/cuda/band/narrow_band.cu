// Narrow bands, with a system for each thread. A warp brings a chunk of each of its systems into shared memory, and its
// threads eliminate them there. Writing the factors out would cost more than reading the matrix twice, so on the way
// down only the state between chunks is kept, and on the way back each chunk is eliminated again.
#include <cuda_pipeline_primitives.h>

#include "core/algorithms/band/narrow.h"
#include "core/cuda/band/launchers.h"
#include "core/cuda/band/number.cuh"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::BandSystems;

// What neighbouring lanes move: packs or elements of one system, or the same element of several.
enum class Access : uint8_t { kPacks, kElements, kAcross };

// The vectors that lie along a system: the diagonals of ab, or a column of b or x.
struct Lines {
  void* data;
  int64_t item_stride, column_stride, step;
  Access access;
};

// `next` is the stride between the lines of one system.
Lines LinesOf(const MatrixBatch& columns, int64_t systems_per_item, int64_t column_stride, int64_t next) {
  const int64_t step = columns.row_stride;
  const int64_t system_stride = systems_per_item >= tuning::kFewestAdjacentBandColumns ? column_stride : columns.item_stride;
  const bool packs = step == 1 && IsAlignedForPacks(columns.data) &&
                     (columns.rows | columns.item_stride | column_stride | next) * SizeOf(columns.dtype) % 16 == 0;
  const Access access = packs ? Access::kPacks : std::abs(system_stride) < std::abs(step) ? Access::kAcross : Access::kElements;
  return {columns.data, columns.item_stride, column_stride, step, access};
}

Lines SidesOf(const MatrixBatch& sides) { return LinesOf(sides, sides.cols, sides.cols > 1 ? sides.col_stride : 0, 0); }

template <class T, int kWidth>
struct Narrow {
  using R = algorithms::RealOf<T>;
  using Column = algorithms::NarrowColumn<T, kWidth>;
  using Elimination = algorithms::NarrowElimination<T, kWidth>;

  static constexpr int kDiagonals = 2 * kWidth + 1;
  static constexpr int kPack = Pack<T>::kWidth;
  static constexpr int kPacks = tuning::BandChunkBytes(kWidth) / 16;
  static constexpr int kChunk = kPacks * kPack;

  // The spare pack puts neighbouring threads in different banks.
  using Plane = Pack<T>[kWarpSize][kPacks + 1];
  struct Shared {
    Plane planes[kDiagonals + 1];  // The last has b, and then x.
    int64_t starts[3][kWarpSize];  // Of each system in ab, b and x.
  };

  // What a system needs besides an Elimination to go on in another launch.
  struct Carry {
    algorithms::NarrowSubstitution<T, kWidth> substitution;
    R doubt;
  };

  struct Job {
    BandSystems systems;
    Lines lines[3];
    int64_t count, chunks, first_visit, end_visit;
    R clear_fraction;
    Elimination* checkpoints;  // After each chunk but the last, for all systems.
    Carry* carries;
    FlaggedMatrices flagged;
  };

  __device__ static T& At(Plane& plane, int system, int i) { return reinterpret_cast<T*>(plane[system])[i]; }

  // Calls move(in shared memory, in global memory), with packs or with elements, for `length` elements of `live` lines.
  template <class Move>
  __device__ static void Transfer(const Lines& lines, const int64_t* starts, int64_t shift, int live, int length,
                                  Plane& plane, const Move& move) {
    const int lane = threadIdx.x;
    T* const data = static_cast<T*>(lines.data) + shift;
    if (lines.access == Access::kPacks) {
      const int pack = lane % kPacks;
#pragma unroll
      for (int turn = 0; turn < kPacks; ++turn) {
        const int system = turn * (kWarpSize / kPacks) + lane / kPacks;
        if (system < live && pack * kPack < length) {
          move(plane[system][pack], reinterpret_cast<Pack<T>*>(data + starts[system])[pack]);
        }
      }
    } else if (lines.access == Access::kElements) {
      constexpr int kLanes = kChunk < kWarpSize ? kChunk : kWarpSize;
      for (int i = lane % kLanes; i < length; i += kLanes) {
#pragma unroll 4
        for (int system = lane / kLanes; system < live; system += kWarpSize / kLanes) {
          move(At(plane, system, i), data[starts[system] + i * lines.step]);
        }
      }
    } else if (lane < live) {
#pragma unroll 4
      for (int i = 0; i < length; ++i) move(At(plane, lane, i), data[starts[lane] + i * lines.step]);
    }
  }

  // Columns [left, left + length), with zeros for all that lies outside the band or the matrix.
  __device__ static void Stage(const Job& job, Shared& shared, int live, int64_t left, int length) {
    const BandSystems& systems = job.systems;
#pragma unroll 1
    for (int plane = 0; plane <= kDiagonals; ++plane) {
      const int operand = plane == kDiagonals ? 1 : 0;
      const int row = operand == 0 ? plane - kWidth + systems.upper : 0;
      if (row < 0 || row >= systems.ab.rows) continue;
      const Lines& lines = job.lines[operand];
      Transfer(lines, shared.starts[operand], row * systems.ab.row_stride + left * lines.step, live, length,
               shared.planes[plane], [](auto& to, const auto& from) { __pipeline_memcpy_async(&to, &from, sizeof(to)); });
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();

    const bool conjugates = algorithms::kIsComplex<T> && (systems.ab.conjugate || systems.b.conjugate);
    if (systems.ab.rows == kDiagonals && left > 0 && left + length + kWidth <= systems.n && !conjugates) return;
#pragma unroll 1
    for (int plane = 0; plane <= kDiagonals; ++plane) {
      T* const line = &At(shared.planes[plane], threadIdx.x, 0);
      if (conjugates && (plane == kDiagonals ? systems.b : systems.ab).conjugate) {
        for (int i = 0; i < length; ++i) line[i] = algorithms::Conj(line[i]);
      }
      const int below = plane == kDiagonals ? 0 : plane - kWidth;
      const bool in_band = below >= -systems.upper && below <= systems.lower;
      const int64_t first = in_band ? -below - left : length;
      const int64_t end = systems.n - below - left;
#pragma unroll 1
      for (int i = 0; i < length && i < first; ++i) line[i] = T{};
#pragma unroll 1
      for (int i = length - 1; i >= 0 && i >= end; --i) line[i] = T{};
    }
  }

  // Calls take(column) for this thread's columns, and stores the planes from `first_stored` on.
  template <bool kBackward, class Take>
  __device__ static void ForEachColumn(Shared& shared, int length, int first_stored, const Take& take) {
    const int packs = (length + kPack - 1) / kPack;
#pragma unroll(kWidth == 1 ? 2 : 1)
    for (int step = 0; step < packs; ++step) {
      const int pack = kBackward ? packs - 1 - step : step;
      Pack<T> held[kDiagonals + 1];
#pragma unroll
      for (int plane = 0; plane <= kDiagonals; ++plane) held[plane] = shared.planes[plane][threadIdx.x][pack];
#pragma unroll
      for (int turn = 0; turn < kPack; ++turn) {
        const int i = kBackward ? kPack - 1 - turn : turn;
        if (i > 0 && pack * kPack + i >= length) continue;
        Column column;
#pragma unroll
        for (int d = 0; d < kDiagonals; ++d) column.band[d] = held[d].at[i];
        column.side = held[kDiagonals].at[i];
        take(column);
#pragma unroll
        for (int d = 0; d < kDiagonals; ++d) held[d].at[i] = column.band[d];
        held[kDiagonals].at[i] = column.side;
      }
#pragma unroll
      for (int plane = 0; plane <= kDiagonals; ++plane) {
        if (plane >= first_stored) shared.planes[plane][threadIdx.x][pack] = held[plane];
      }
    }
  }

  __device__ static void Run(const Job& job) {
    __shared__ Shared shared;
    const BandSystems& systems = job.systems;
    const int64_t first_system = int64_t{blockIdx.x} * kWarpSize;
    const int live = static_cast<int>(min(job.count - first_system, int64_t{kWarpSize}));
    const bool is_live = threadIdx.x < live;
    const int64_t system = first_system + threadIdx.x;
    const int64_t item = systems.b.cols == 1 ? system : system / systems.b.cols;
    const int64_t side = system - item * systems.b.cols;
#pragma unroll
    for (int operand = 0; operand < 3; ++operand) {
      shared.starts[operand][threadIdx.x] = item * job.lines[operand].item_stride + side * job.lines[operand].column_stride;
    }

    Elimination elimination{};
    Carry carry{};
    if (is_live && job.first_visit > 0) carry = job.carries[system];
    const int64_t last = job.chunks - 1;
    for (int64_t visit = job.first_visit; visit < job.end_visit; ++visit) {
      const int64_t chunk = visit <= last ? visit : 2 * last - visit;
      const int64_t left = chunk * kChunk;
      const int length = static_cast<int>(min(systems.n - left, int64_t{kChunk}));
      if (is_live && (visit > last || visit == job.first_visit)) {
        elimination = chunk == 0 ? Elimination{} : job.checkpoints[(chunk - 1) * job.count + system];
      }
      __syncwarp();
      Stage(job, shared, live, left, length);
      if (is_live) {
        ForEachColumn<false>(shared, length, visit < last ? kDiagonals + 1 : 0,
                             [&](Column& column) { elimination.Take(column, job.clear_fraction, carry.doubt); });
      }
      if (visit < last) {
        const bool is_needed = visit + 1 < last || visit + 1 == job.end_visit;
        if (is_live && is_needed) job.checkpoints[chunk * job.count + system] = elimination;
        continue;
      }
      if (is_live) {
        if (visit == last) carry.substitution = elimination.Finish();
        ForEachColumn<true>(shared, length, kDiagonals, [&](Column& column) { carry.substitution.Take(column); });
      }
      __syncwarp();
      Transfer(job.lines[2], shared.starts[2], left * job.lines[2].step, live, length, shared.planes[kDiagonals],
               [](const auto& from, auto& to) { to = from; });
    }

    if (!is_live) return;
    if (job.end_visit <= 2 * last) {
      job.carries[system] = carry;
    } else if (side == 0) {
      cuda::At<int32_t>(systems.info, item) = 0;
      if (carry.doubt != 0 && item < systems.matrices) job.flagged.list[atomicAdd(job.flagged.count, 1)] = item;
    }
  }
};

template <class T, int kWidth>
__global__ void __launch_bounds__(kWarpSize) NarrowBandKernel(const __grid_constant__ typename Narrow<T, kWidth>::Job job) {
  Narrow<T, kWidth>::Run(job);
}

template <class Body>
cudaError_t WithNarrow(const BandSystems& systems, const Body& body) {
  return WithBandNumber(systems.ab.dtype, [&]<class T>() {
    return algorithms::WithNarrowWidth(std::max(systems.lower, systems.upper),
                                       [&]<int kWidth>() { return body.template operator()<T, kWidth>(); });
  });
}

}  // namespace

NarrowBandWork MeasureNarrowBands(const BandSystems& systems) {
  NarrowBandWork work{};
  WithNarrow(systems, [&]<class T, int kWidth>() {
    using N = Narrow<T, kWidth>;
    const int64_t chunks = DivideRoundingUp(systems.n, N::kChunk);
    const int64_t bytes = (chunks - 1) * sizeof(typename N::Elimination) + (chunks > 1 ? sizeof(typename N::Carry) : 0);
    work = {2 * chunks - 1, systems.count * systems.b.cols * bytes};
    return cudaSuccess;
  });
  return work;
}

cudaError_t LaunchNarrowBands(cudaStream_t stream, const BandSystems& systems, int64_t first, int64_t end,
                              std::byte* states, FlaggedMatrices flagged) {
  return WithNarrow(systems, [&]<class T, int kWidth>() {
    using N = Narrow<T, kWidth>;
    const int64_t count = systems.count * systems.b.cols;
    const int64_t chunks = DivideRoundingUp(systems.n, N::kChunk);
    const int64_t next_diagonal = systems.ab.rows > 1 ? systems.ab.row_stride : 0;
    auto* const checkpoints = reinterpret_cast<typename N::Elimination*>(states);
    const typename N::Job job{
        .systems = systems,
        .lines = {LinesOf(systems.ab.Transposed(), systems.b.cols, 0, next_diagonal), SidesOf(systems.b), SidesOf(systems.x)},
        .count = count,
        .chunks = chunks,
        .first_visit = first,
        .end_visit = end,
        .clear_fraction = N::Elimination::ClearFraction(systems.n),
        .checkpoints = checkpoints,
        .carries = reinterpret_cast<typename N::Carry*>(checkpoints + (chunks - 1) * count),
        .flagged = flagged};
    return LaunchKernel(NarrowBandKernel<T, kWidth>, DivideRoundingUp(count, kWarpSize), kWarpSize, 0, stream, job);
  });
}

}  // namespace linalg::cuda
