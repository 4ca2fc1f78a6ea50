// What host code sees of the kernels of eig and eigvals. core/algorithms/eig/ has the method.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/algorithms/eig/problems.h"

namespace linalg::cuda {

using EigProblems = algorithms::eig::Problems;

// Of one item's working memory.
int64_t EigWorkBytes(const EigProblems& problems);

// A part of a warp takes an item, in shared memory.
cudaError_t LaunchEigInWarps(cudaStream_t stream, int64_t count, const EigProblems& problems);

// Where items that do not fit shared memory lie between launches.
struct EigStates {
  static constexpr int64_t kProgressBytes = 64;

  std::byte* progress = nullptr;  // kProgressBytes for each item, at first zeros.
  std::byte* work = nullptr;
  int32_t* unfinished = nullptr;  // Raised if an item needs another launch.
  int steps = 0;                  // The most in one launch.
};

// What the next kernel needs beyond EigWorkBytes().
inline constexpr int64_t kEigBlockSharedBytes = 256;

// A block takes an item, which is not empty: in shared memory and to the end, unless it has states.
cudaError_t LaunchEigInBlocks(cudaStream_t stream, int64_t count, const EigProblems& problems, const EigStates& states);

}  // namespace linalg::cuda
