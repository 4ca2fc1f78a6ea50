// What host code sees of the kernels of reductions and scans.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/ops/array/reductions.h"

namespace linalg::cuda {

// A block has 2^kReductionBits threads: some outputs, and the lanes that share each of them.
inline constexpr int kReductionBits = 8;
inline constexpr int kReductionThreads = 1 << kReductionBits;

struct ReducedArrays {
  static constexpr int kResult = 2;

  LoopNest kept;     // With the strides of x, y and the result.
  LoopNest reduced;  // With those of x, and of y or a scan's result.
  const std::byte* x = nullptr;
  const std::byte* y = nullptr;
  std::byte* result = nullptr;
  Finishing finishing;
};

// One launch. For each of its outputs, the reduced elements from `begin` to `end` are cut into chunks.
struct ReductionPass {
  enum class Stage {
    kWhole,      // There is one chunk, which gives the result.
    kSetStates,  // Each chunk gives a state.
    kAddStates,  // Each is merged into the state that is there.
    kMerge,      // The states, in place of the elements, give the result.
  };

  Stage stage = Stage::kWhole;  // A scan ignores it.
  int lane_bits = 0;
  bool lanes_first = true;  // Whether neighbouring threads have one output, rather than one lane.
  int64_t first_output = 0;
  int64_t outputs = 0;
  int64_t begin = 0;
  int64_t end = 0;
  int64_t chunk = 1;  // If there are several, a multiple of 16 bytes of x.
  // Chunk c of the pass's output i has states[i * pitch + c]. A scan starts from the one before it, unless the chunk
  // starts the axis.
  std::byte* states = nullptr;
  int64_t pitch = 0;
};

struct ReducerLaunchers {
  using Launcher = cudaError_t (*)(cudaStream_t, const ReducedArrays&, const ReductionPass&);

  int64_t state_bytes = 0;
  Launcher reduce = nullptr;
  // Only for sums and products, whose states are elements of the widest type of their kind. It may work in place.
  Launcher scan = nullptr;
};

// sums.cu and products.cu
ReducerLaunchers SumLaunchers(DType dtype);
ReducerLaunchers ProductLaunchers(DType dtype);

// extremes.cu
ReducerLaunchers GreatestLaunchers(DType dtype);
ReducerLaunchers LeastLaunchers(DType dtype);
ReducerLaunchers PlaceOfGreatestLaunchers(DType dtype);
ReducerLaunchers PlaceOfLeastLaunchers(DType dtype);

// measures.cu
ReducerLaunchers CountLaunchers(DType dtype);
ReducerLaunchers InnerProductLaunchers(DType dtype);
ReducerLaunchers NormLaunchers(DType dtype);
ReducerLaunchers OneNormLaunchers(DType dtype);
ReducerLaunchers VarianceLaunchers(DType dtype);

}  // namespace linalg::cuda
