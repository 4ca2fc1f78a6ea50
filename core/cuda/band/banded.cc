// solve_banded.
#include <algorithm>
#include <bit>

#include "core/algorithms/band/lu.h"
#include "core/algorithms/band/narrow.h"
#include "core/cuda/array/launchers.h"
#include "core/cuda/band/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::BandSystems;

// One use of the general kernel.
struct Stage {
  int64_t first_part = 0;
  int64_t parts_per_task = 0;
  int64_t tasks_per_matrix = 0;
  int64_t blocks = 0;
  int threads = 0;
  bool is_long = false;
};

class GeneralBands {
 public:
  GeneralBands(const BandSystems& systems, Scratch& scratch, const Device& device)
      : job_{systems, algorithms::BandTiles::Of(systems, tuning::kBandTileColumns)} {
    const int64_t n = systems.n;
    const int64_t size = SizeOf(systems.ab.dtype);
    const int64_t tiles = job_.tiles.per_matrix;
    const int64_t factor_bytes = n * algorithms::BandLu<float>::Height(systems, /*panel=*/1) * size;
    const int64_t room_bytes = n * job_.tiles.width * size;
    const int64_t factor_elements = int64_t{systems.lower + 1} * (systems.fill + 1);
    const int64_t tile_elements = int64_t{job_.tiles.width} * (systems.fill + 1);

    // `elements` are those of a step.
    const auto plan = [&](Stage stage, int64_t elements, int64_t block_bytes) {
      const int64_t tasks = systems.matrices * stage.tasks_per_matrix;
      stage.threads = static_cast<int>(std::clamp<int64_t>(
          std::bit_floor<uint64_t>(elements / tuning::BandElementsPerThread(tasks > device.processors())), 32,
          tuning::kMostBandThreads));
      const int64_t affordable = tuning::kBandScratchBytes / (1 + block_bytes * device.processors());
      const int64_t resident = std::clamp<int64_t>(affordable, 1, tuning::kMostBandThreads / stage.threads);
      stage.blocks = std::min(tasks, resident * device.processors());
      const double steps = 1.0 * tasks / stage.blocks * stage.parts_per_task * n;
      stage.is_long = steps * (1 + 1.0 * elements / stage.threads) > tuning::kMostUnwatchedBandRounds;
      return stage;
    };
    stages_[0] =
        plan({0, 1 + tiles, 1}, std::max(factor_elements, tile_elements), factor_bytes + room_bytes + 4 * n * size);
    // If all the factors can be kept, their tiles go to blocks of their own.
    if (tiles > 1 && stages_[0].blocks == systems.matrices) {
      stages_[0] = plan({0, 1, 1}, factor_elements, 0);
      stages_[0].blocks = systems.matrices;
      stages_[1] = plan({1, 1, tiles}, tile_elements, room_bytes);
    }

    job_.slots = stages_[0].blocks;
    job_.factors = scratch.Take<std::byte>(job_.slots * factor_bytes);
    job_.offsets = scratch.Take<int32_t>(job_.slots * n);
    job_.vectors = scratch.Take<std::byte>(job_.slots * 2 * n * size);
    job_.rows = scratch.Take<double>(job_.slots * n);
    const int64_t blocks = std::max(stages_[0].blocks, stages_[1].blocks);
    job_.rooms = scratch.Take<std::byte>(blocks * room_bytes);
    if (stages_[0].is_long || stages_[1].is_long)
      job_.bookmarks = scratch.Take<std::byte>(blocks * BandBookmarkBytes());
  }

  absl::Status Run(CudaStream& stream, const KernelCall& call, FlaggedMatrices flagged) const {
    for (const Stage& stage : stages_) {
      if (stage.blocks == 0) continue;
      BandJob job = job_;
      job.flagged = flagged;
      job.first_part = stage.first_part;
      job.parts_per_task = stage.parts_per_task;
      job.tasks_per_matrix = stage.tasks_per_matrix;
      if (!stage.is_long) {
        job.bookmarks = nullptr;
        LINALG_RETURN_IF_ERROR(Check(LaunchBands(stream, job, stage.blocks, stage.threads)));
        continue;
      }
      for (job.unfinished = stream.unfinished_flag();; job.resumes = true) {
        *job.unfinished = 0;
        LINALG_RETURN_IF_ERROR(Check(LaunchBands(stream, job, stage.blocks, stage.threads)));
        LINALG_RETURN_IF_ERROR(stream.Wait());
        if (*job.unfinished == 0) break;
        LINALG_RETURN_IF_ERROR(stream.Checkpoint(call));
      }
    }
    return absl::OkStatus();
  }

 private:
  BandJob job_;
  Stage stages_[2];
};

// The narrow kernel eliminates again for each right-hand side, which for few diagonals costs less than reading factors.
bool IsNarrow(const BandSystems& systems) {
  const int diagonals = std::max(systems.lower, systems.upper);
  const int64_t sides = systems.count / systems.matrices * systems.b.cols;
  return systems.n > 0 && sides > 0 && diagonals <= algorithms::kWidestNarrowBand &&
         (diagonals <= tuning::kWidestRepeatedBand || sides <= tuning::kMostRepeatedBandSides);
}

class SolveBanded {
 public:
  SolveBanded(const KernelCall& call, Scratch& scratch, const Device& device)
      : call_(call),
        device_{device.processors(), device.shared_bytes()},
        systems_(BandSystems::Of(call)),
        general_(systems_, scratch, device) {
    if (!IsNarrow(systems_)) return;
    narrow_ = MeasureNarrowBands(device_, systems_);
    states_ = scratch.Take<std::byte>(narrow_.state_bytes);
    flagged_.count = scratch.Take<std::remove_pointer_t<decltype(flagged_.count)>>(1);
    flagged_.list = scratch.Take<int64_t>(systems_.matrices);
  }

  absl::Status Run(CudaStream& stream) const {
    if (narrow_.visits > 0)
      LINALG_RETURN_IF_ERROR(Check(cudaMemsetAsync(flagged_.count, 0, sizeof(*flagged_.count), stream)));
    for (int64_t first = 0; first < narrow_.visits; first += tuning::kBandVisitsPerLaunch) {
      if (first > 0) LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
      const int64_t end = std::min(first + tuning::kBandVisitsPerLaunch, narrow_.visits);
      LINALG_RETURN_IF_ERROR(Check(LaunchNarrowBands(stream, device_, systems_, first, end, states_, flagged_)));
    }
    LINALG_RETURN_IF_ERROR(general_.Run(stream, call_, flagged_));
    if (systems_.matrices == systems_.count) return absl::OkStatus();
    return Check(LaunchCopy(stream, systems_.count - 1, Repeated(systems_.info, 0), ItemsFrom(systems_.info, 1)));
  }

 private:
  const KernelCall& call_;
  BandDevice device_;
  BandSystems systems_;
  GeneralBands general_;
  NarrowBandWork narrow_{};
  std::byte* states_ = nullptr;
  FlaggedMatrices flagged_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<SolveBanded>("solve_banded", registry.device);
});

}  // namespace
}  // namespace linalg::cuda
