// Narrow bands, with a system for each thread. A warp brings a chunk of each of its systems into shared memory, and its
// threads eliminate them there. Writing the factors out would cost more than reading the matrix twice, so on the way
// down only the state between chunks is kept, and on the way back each chunk is eliminated again.
#include <cuda_pipeline_primitives.h>

#include "core/algorithms/band/narrow.h"
#include "core/cuda/band/launchers.h"
#include "core/cuda/band/lines.cuh"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::BandSystems;

template <class T, int kWidth, int kPacks>
struct Narrow {
  using R = algorithms::RealOf<T>;
  using Column = algorithms::NarrowColumn<T, kWidth>;
  using Elimination = algorithms::NarrowElimination<T, kWidth>;

  static constexpr int kDiagonals = 2 * kWidth + 1;
  static constexpr int kPack = Pack<T>::kWidth;
  static constexpr int kChunk = kPacks * kPack;

  struct Shared {
    Plane<T, kPacks> planes[kDiagonals + 1];  // The last has b, and then x.
    int64_t starts[3][kWarpSize];             // Of each system in ab, b and x.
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

  // Columns [left, left + length), with zeros for all that lies outside the band or the matrix. Columns of the identity
  // fill the last pack.
  __device__ static void Stage(const Job& job, Shared& shared, int live, bool share_matrix, int64_t left, int length) {
    const BandSystems& systems = job.systems;
    const auto copy = [](auto& to, const auto& from) { __pipeline_memcpy_async(&to, &from, sizeof(to)); };
    Transfer(job.lines[0], shared.starts[0], share_matrix ? 1 : live, left, length,
             &shared.planes[kWidth - systems.upper], systems.ab.rows, copy);
    Transfer(job.lines[1], shared.starts[1], live, left, length, &shared.planes[kDiagonals], 1, copy);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
    if (share_matrix) {
      for (int plane = 0; plane < kDiagonals && threadIdx.x > 0; ++plane)
        shared.planes[plane].CopyFirstLine(threadIdx.x);
      __syncwarp();
    }

    const bool conjugates = algorithms::kIsComplex<T> && (systems.ab.conjugate || systems.b.conjugate);
    if (systems.ab.rows == kDiagonals && left > 0 && left + length + kWidth <= systems.n && !conjugates) return;
    const int padded = (length + kPack - 1) / kPack * kPack;
    const int rest = static_cast<int>(min(systems.n - left, int64_t{2 * kChunk + kWidth}));
#pragma unroll
    for (int plane = 0; plane <= kDiagonals; ++plane) {
      T* const line = shared.planes[plane].Line(threadIdx.x);
      if (conjugates && (plane == kDiagonals ? systems.b : systems.ab).conjugate) {
#pragma unroll 1
        for (int i = 0; i < length; ++i) line[i] = algorithms::Conj(line[i]);
      }
      const int below = plane == kDiagonals ? 0 : plane - kWidth;
      if (below < -systems.upper || below > systems.lower) {
#pragma unroll
        for (int pack = 0; pack < kPacks; ++pack) shared.planes[plane].packs[threadIdx.x][pack] = {};
        continue;
      }
      static_assert(kChunk >= kWidth);
#pragma unroll
      for (int i = 0; i < -below; ++i) {
        if (left == 0) line[i] = T{};
      }
#pragma unroll 1
      for (int i = max(rest - max(below, 0), 0); i < padded; ++i)
        line[i] = algorithms::Make<T>(plane == kWidth ? 1 : 0);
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
      for (int plane = 0; plane <= kDiagonals; ++plane) held[plane] = shared.planes[plane].packs[threadIdx.x][pack];
#pragma unroll
      for (int turn = 0; turn < kPack; ++turn) {
        const int i = kBackward ? kPack - 1 - turn : turn;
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
        if (plane >= first_stored) shared.planes[plane].packs[threadIdx.x][pack] = held[plane];
      }
    }
  }

  __device__ static void Run(const Job& job) {
    const int64_t first_system = int64_t{blockIdx.x} * kWarpSize;
    Shared& shared = *reinterpret_cast<Shared*>(SharedMemory());
    const BandSystems& systems = job.systems;
    const int live = static_cast<int>(min(job.count - first_system, int64_t{kWarpSize}));
    const bool is_live = threadIdx.x < live;
    const int64_t system = first_system + threadIdx.x;
    const int64_t item = systems.b.cols == 1 ? system : system / systems.b.cols;
    const int64_t side = system - item * systems.b.cols;
    const bool is_first_item = __shfl_sync(kWholeWarp, item, 0) == item;
    const bool share_matrix = live > 1 && __all_sync(kWholeWarp, is_first_item || !is_live || systems.matrices == 1);
#pragma unroll
    for (int operand = 0; operand < 3; ++operand) {
      shared.starts[operand][threadIdx.x] =
          item * job.lines[operand].item_stride + side * job.lines[operand].side_stride;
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
      Stage(job, shared, live, share_matrix, left, length);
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
      Transfer(job.lines[2], shared.starts[2], live, left, length, &shared.planes[kDiagonals], 1,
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

template <class N>
__global__ void __launch_bounds__(kWarpSize) NarrowBandKernel(const __grid_constant__ typename N::Job job) {
  N::Run(job);
}

// Whether the shared memory of the device holds all the systems at once.
template <class N>
bool IsOneWave(const BandDevice& device, const BandSystems& systems) {
  constexpr int64_t kReservedBytes = 1024;  // Of each block.
  const int64_t resident = (device.shared_bytes + kReservedBytes) / (sizeof(typename N::Shared) + kReservedBytes);
  return systems.count * systems.b.cols <= device.processors * resident * kWarpSize;
}

// Calls body<Narrow>() with the shortest chunk that holds a whole system, or else the longest.
template <class T, int kWidth, int kBytes = tuning::kShortestBandChunkBytes, class Body>
cudaError_t WithChunk(const BandDevice& device, const BandSystems& systems, const Body& body) {
  using N = Narrow<T, kWidth, kBytes / 16>;
  if constexpr (kBytes < tuning::LongestBandChunkBytes(kWidth)) {
    const int64_t bytes = systems.n * sizeof(T);
    const bool saves_wave = kBytes == tuning::kOneWaveBandChunkBytes && bytes >= tuning::kShortestOneWaveBandBytes &&
                            IsOneWave<N>(device, systems) && !IsOneWave<Narrow<T, kWidth, kBytes / 8>>(device, systems);
    if (bytes > kBytes && !saves_wave) return WithChunk<T, kWidth, 2 * kBytes>(device, systems, body);
  }
  return body.template operator()<N>();
}

template <class Body>
cudaError_t WithNarrow(const BandDevice& device, const BandSystems& systems, const Body& body) {
  return WithNumber(systems.ab.dtype, [&]<class T>() {
    return algorithms::WithNarrowWidth(std::max(systems.lower, systems.upper),
                                       [&]<int kWidth>() { return WithChunk<T, kWidth>(device, systems, body); });
  });
}

}  // namespace

NarrowBandWork MeasureNarrowBands(const BandDevice& device, const BandSystems& systems) {
  NarrowBandWork work{};
  WithNarrow(device, systems, [&]<class N>() {
    const int64_t chunks = DivideRoundingUp(systems.n, N::kChunk);
    const int64_t bytes = (chunks - 1) * sizeof(typename N::Elimination) + (chunks > 1 ? sizeof(typename N::Carry) : 0);
    work = {2 * chunks - 1, systems.count * systems.b.cols * bytes};
    return cudaSuccess;
  });
  return work;
}

cudaError_t LaunchNarrowBands(cudaStream_t stream, const BandDevice& device, const BandSystems& systems, int64_t first,
                              int64_t end, std::byte* states, FlaggedMatrices flagged) {
  return WithNarrow(device, systems, [&]<class N>() {
    const int64_t count = systems.count * systems.b.cols;
    const int64_t chunks = DivideRoundingUp(systems.n, N::kChunk);
    auto* const checkpoints = reinterpret_cast<typename N::Elimination*>(states);
    const typename N::Job job{
        .systems = systems,
        .lines = {Lines::OfDiagonals(systems.ab), Lines::OfSides(systems.b), Lines::OfSides(systems.x)},
        .count = count,
        .chunks = chunks,
        .first_visit = first,
        .end_visit = end,
        .clear_fraction = N::Elimination::ClearFraction(systems.n),
        .checkpoints = checkpoints,
        .carries = reinterpret_cast<typename N::Carry*>(checkpoints + (chunks - 1) * count),
        .flagged = flagged};
    return LaunchKernel(NarrowBandKernel<N>, DivideRoundingUp(count, kWarpSize), kWarpSize, sizeof(typename N::Shared),
                        stream, job);
  });
}

}  // namespace linalg::cuda
