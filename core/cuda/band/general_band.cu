// Bands of any width, and the narrow ones that were flagged. A block takes a matrix, with its factors in global memory.
#include "core/algorithms/band/conditioning.h"
#include "core/cuda/band/block_sweeper.cuh"
#include "core/cuda/band/launchers.h"
#include "core/cuda/common/numbers.cuh"

namespace linalg::cuda {
namespace {

template <class T>
__global__ void __launch_bounds__(tuning::kMostBandThreads) BandKernel(const __grid_constant__ BandJob job) {
  const algorithms::BandSystems& systems = job.systems;
  const int64_t n = systems.n;
  const int64_t matrices = job.flagged.count == nullptr ? systems.matrices : *job.flagged.count;
  BlockSweeper team(job.bookmarks == nullptr ? nullptr : reinterpret_cast<BandBookmark*>(job.bookmarks) + blockIdx.x,
                    job.resumes);
  for (;; team.NextPart()) {
    const int64_t task = blockIdx.x + team.part() / job.parts_per_task * gridDim.x;
    if (task >= matrices * job.tasks_per_matrix) break;
    const int64_t part = job.first_part + task % job.tasks_per_matrix + team.part() % job.parts_per_task;
    const int64_t entry = task / job.tasks_per_matrix;
    const int64_t matrix = job.flagged.count == nullptr ? entry : job.flagged.list[entry];
    const int64_t start = entry % job.slots * n;
    using Lu = algorithms::BandLu<T>;
    const Lu lu = Lu::In(reinterpret_cast<T*>(job.factors) + start * Lu::Height(systems, /*panel=*/1),
                         job.offsets + start, systems, /*panel=*/1);
    int32_t& info = At<int32_t>(systems.info, matrix);
    if (part == 0) {
      const int32_t verdict =
          algorithms::FactoredBand<T, BlockSweeper>(team, {systems.ab, matrix}, lu,
                                                    reinterpret_cast<T*>(job.vectors) + 2 * start, job.rows + start)
              .Factor();
      if (threadIdx.x == 0) info = verdict;
      team.Sync();
    } else {
      T* const room = reinterpret_cast<T*>(job.rooms) + blockIdx.x * n * job.tiles.width;
      algorithms::SolveBandTile(team, lu, info, job.tiles, matrix, part - 1, room);
    }
    if (team.stopped()) {
      if (threadIdx.x == 0) *job.unfinished = 1;
      break;
    }
  }
  team.Leave();
}

}  // namespace

int64_t BandBookmarkBytes() { return sizeof(BandBookmark); }

cudaError_t LaunchBands(cudaStream_t stream, const BandJob& job, int64_t blocks, int threads) {
  return WithNumber(job.systems.ab.dtype,
                    [&]<class T>() { return LaunchKernel(BandKernel<T>, blocks, threads, 0, stream, job); });
}

}  // namespace linalg::cuda
