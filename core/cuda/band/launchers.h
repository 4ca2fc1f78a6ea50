// The kernels of solve_banded.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/algorithms/band/systems.h"

namespace linalg::cuda {

// The matrices that the narrow kernel leaves to the general one, in no set order.
struct FlaggedMatrices {
  unsigned long long* count = nullptr;  // NOLINT(google-runtime-int): the type that atomicAdd takes.
  int64_t* list = nullptr;
};

struct BandDevice {
  int processors;
  int64_t shared_bytes;  // The most that a block can have.
};

// A thread solves for one column of b. It visits the chunks of its matrix in order, and all but the last again on the
// way back.
struct NarrowBandWork {
  int64_t visits;
  int64_t state_bytes;  // Of all the systems.
};
NarrowBandWork MeasureNarrowBands(const BandDevice& device, const algorithms::BandSystems& systems);

// Makes visits [first, end). The last of all sets `info` to 0 and adds to `flagged`. No operand is empty.
cudaError_t LaunchNarrowBands(cudaStream_t stream, const BandDevice& device, const algorithms::BandSystems& systems,
                              int64_t first, int64_t end, std::byte* states, FlaggedMatrices flagged);

// Part 0 of a matrix is its factorization, and the others are its tiles. A block does some parts of a matrix, and then
// those of another.
struct BandJob {
  algorithms::BandSystems systems;
  algorithms::BandTiles tiles;
  FlaggedMatrices flagged;  // Null for all the matrices.

  int64_t first_part = 0;
  int64_t parts_per_task = 0;
  int64_t tasks_per_matrix = 0;

  // Each of these has room for `slots` matrices, which are as many as the blocks that factor them.
  int64_t slots = 0;
  std::byte* factors = nullptr;
  int32_t* offsets = nullptr;
  std::byte* vectors = nullptr;
  double* rows = nullptr;
  // A tile for each block.
  std::byte* rooms = nullptr;

  // Unless these are null, blocks stop after a while, note where, and raise the flag.
  std::byte* bookmarks = nullptr;
  int32_t* unfinished = nullptr;
  bool resumes = false;
};
int64_t BandBookmarkBytes();

cudaError_t LaunchBands(cudaStream_t stream, const BandJob& job, int64_t blocks, int threads);

}  // namespace linalg::cuda
