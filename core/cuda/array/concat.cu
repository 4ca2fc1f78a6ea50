// The small parts of a concatenation, in one launch.
#include "core/cuda/array/strided.cuh"

namespace linalg::cuda {
namespace {

constexpr int kCount = 4;

struct Part {
  const void* from = nullptr;
  void* to = nullptr;
  uint32_t count = 0;
  Divisor inner{1}, middle{1};
  int64_t reads[kMostJointAxes] = {};
  int64_t writes[kMostJointAxes] = {};
};

struct Parts {
  Part at[kMostJointCopies];
};

// The part is the fastest index of a block, so that parts which interleave meet in the cache.
template <class Word>
__global__ __launch_bounds__(kArrayThreads) void JointCopiesKernel(const __grid_constant__ Parts parts) {
  const Part& part = parts.at[blockIdx.x];
  const uint32_t first = blockIdx.y * (kCount * kArrayThreads) + threadIdx.x;
  if (first >= part.count) return;
  Word words[kCount];
  int64_t places[kCount];
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    const auto [rest, i] = part.inner.Split(min(first + k * kArrayThreads, part.count - 1));
    const auto [outer, j] = part.middle.Split(rest);
    words[k] = static_cast<const Word*>(part.from)[i * part.reads[0] + j * part.reads[1] + outer * part.reads[2]];
    places[k] = i * part.writes[0] + j * part.writes[1] + outer * part.writes[2];
  }
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    if (first + k * kArrayThreads < part.count) static_cast<Word*>(part.to)[places[k]] = words[k];
  }
}

}  // namespace

cudaError_t LaunchJointCopies(cudaStream_t stream, std::span<const CastCall> copies) {
  Parts parts;
  int64_t longest = 0;
  for (size_t i = 0; i < copies.size(); ++i) {
    const LoopNest& nest = copies[i].nest;
    parts.at[i] = {copies[i].from, copies[i].to, static_cast<uint32_t>(nest.count), Divisor(nest.axes[0].size),
                   Divisor(nest.axes[1].size)};
    for (int axis = 0; axis < kMostJointAxes; ++axis) {
      parts.at[i].reads[axis] = nest.axes[axis].strides[0];
      parts.at[i].writes[axis] = nest.axes[axis].strides[1];
    }
    longest = std::max(longest, nest.count);
  }
  const dim3 blocks(copies.size(), Share<kCount>::Blocks({0, longest}));
  return arrays::WithWord(copies[0].to_dtype, [&]<class Word>() {
    return LaunchKernel(JointCopiesKernel<Word>, blocks, kArrayThreads, 0, stream, parts);
  });
}

}  // namespace linalg::cuda
