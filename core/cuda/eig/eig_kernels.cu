#include "core/algorithms/eig/solver.h"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/eig/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

namespace eig = algorithms::eig;

constexpr int kMostThreads = 256;

// Neighbouring lanes, as many as a power of two. Other such teams in the warp go their own ways.
class LaneTeam {
 public:
  static constexpr int kRowsAtOnce = 1;

  __device__ explicit LaneTeam(int lanes)
      : lanes_(lanes), mask_(kWholeWarp >> (kWarpSize - lanes) << (threadIdx.x % kWarpSize & -lanes)) {}

  __device__ int rank() const { return threadIdx.x & (lanes_ - 1); }
  __device__ int size() const { return lanes_; }
  __device__ void Sync() const {
    if (lanes_ > 1) __syncwarp(mask_);
  }
  template <class V>
  __device__ V Sum(V x) const {
#pragma unroll 1
    for (int distance = lanes_ / 2; distance > 0; distance /= 2) x += __shfl_xor_sync(mask_, x, distance);
    return x;
  }
  template <class V>
  __device__ V Largest(V x) const {
#pragma unroll 1
    for (int distance = lanes_ / 2; distance > 0; distance /= 2) x = max(x, __shfl_xor_sync(mask_, x, distance));
    return x;
  }

 private:
  int lanes_;
  unsigned mask_;
};

// It takes the first kEigBlockSharedBytes of shared memory.
class BlockTeam {
 public:
  static constexpr int kRowsAtOnce = 1;

  __device__ int rank() const { return threadIdx.x; }
  __device__ int size() const { return blockDim.x; }
  __device__ void Sync() const { __syncthreads(); }
  template <class V>
  __device__ V Sum(V x) const {
    return LaneTeam(kWarpSize).Sum(OfEachWarp(LaneTeam(kWarpSize).Sum(x), V{0}));
  }
  template <class V>
  __device__ V Largest(V x) const {
    x = LaneTeam(kWarpSize).Largest(x);
    return LaneTeam(kWarpSize).Largest(OfEachWarp(x, x));
  }

 private:
  // Lane k gets the x of warp k, if there is one.
  template <class V>
  __device__ V OfEachWarp(V x, V otherwise) const {
    V* const slots = reinterpret_cast<V*>(SharedMemory());
    const unsigned lane = threadIdx.x % kWarpSize;
    Sync();
    if (lane == 0) slots[threadIdx.x / kWarpSize] = x;
    Sync();
    return lane < blockDim.x / kWarpSize ? slots[lane] : otherwise;
  }
};

// Odd, so that neither a row nor a column has two entries in one bank.
__host__ __device__ int PitchOf(const EigProblems& problems) { return static_cast<int>(problems.a.rows) | 1; }

template <class T>
__device__ eig::Work<T, int> WorkIn(std::byte* memory, const EigProblems& problems) {
  return eig::Work<T, int>::Place(memory, problems.a.rows, PitchOf(problems), problems.v.present);
}

template <class T>
__global__ __launch_bounds__(kWarpSize) void WarpEigKernel(int64_t count, __grid_constant__ const EigProblems problems,
                                                           int lanes, int item_bytes) {
  const int slot = threadIdx.x / lanes;
  const int64_t item = static_cast<int64_t>(blockIdx.x) * (kWarpSize / lanes) + slot;
  if (item >= count) return;
  const LaneTeam team(lanes);
  const eig::Work<T, int> work = WorkIn<T>(SharedMemory() + slot * item_bytes, problems);
  eig::Progress<algorithms::RealOf<T>> progress;
  eig::Solver(team, work, problems, item, progress).Run([] { return true; });
}

template <class T>
__global__ __launch_bounds__(kMostThreads) void BlockEigKernel(__grid_constant__ const EigProblems problems,
                                                               EigStates states, int64_t item_bytes) {
  using Progress = eig::Progress<algorithms::RealOf<T>>;
  static_assert(sizeof(Progress) <= EigStates::kProgressBytes);
  const bool resumes = states.work != nullptr;
  const BlockTeam team;
  const eig::Work<T, int> work =
      WorkIn<T>(resumes ? states.work + blockIdx.x * item_bytes : SharedMemory() + kEigBlockSharedBytes, problems);
  const auto kept = [&] {
    return reinterpret_cast<Progress*>(states.progress + blockIdx.x * EigStates::kProgressBytes);
  };
  Progress progress;
  if (resumes) progress = *kept();
  int steps = states.steps;
  eig::Solver(team, work, problems, blockIdx.x, progress).Run([&] { return !resumes || steps-- > 0; });
  team.Sync();
  if (!resumes || team.rank() != 0) return;
  *kept() = progress;
  if (progress.stage != eig::Stage::kDone) *states.unfinished = 1;
}

}  // namespace

int64_t EigWorkBytes(const EigProblems& problems) {
  int64_t bytes = 0;
  WithNumber(problems.a.dtype, [&]<class T>() {
    // An odd number of complex numbers, so that neighbouring items start in different banks.
    constexpr int64_t kUnit = sizeof(eig::ComplexOf<T>);
    const int64_t needed = eig::Work<T, int>::Bytes(problems.a.rows, PitchOf(problems), problems.v.present);
    bytes = (DivideRoundingUp(needed, kUnit) | 1) * kUnit;
    return cudaSuccess;
  });
  return bytes;
}

cudaError_t LaunchEigInWarps(cudaStream_t stream, int64_t count, const EigProblems& problems) {
  const int lanes = tuning::EigLanes(problems.a.rows);
  const int items = kWarpSize / lanes;
  const int64_t bytes = EigWorkBytes(problems);
  return WithNumber(problems.a.dtype, [&]<class T>() {
    return LaunchKernel(WarpEigKernel<T>, DivideRoundingUp(count, items), kWarpSize, items * bytes, stream, count,
                        problems, lanes, bytes);
  });
}

cudaError_t LaunchEigInBlocks(cudaStream_t stream, int64_t count, const EigProblems& problems,
                              const EigStates& states) {
  const int64_t threads = std::min<int64_t>(DivideRoundingUp(problems.a.rows, kWarpSize) * kWarpSize, kMostThreads);
  const int64_t bytes = EigWorkBytes(problems);
  return WithNumber(problems.a.dtype, [&]<class T>() {
    return LaunchKernel(BlockEigKernel<T>, count, threads, kEigBlockSharedBytes + (states.work == nullptr ? bytes : 0),
                        stream, problems, states, bytes);
  });
}

}  // namespace linalg::cuda
