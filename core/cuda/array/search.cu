// nonzero and searchsorted.
#include "core/cuda/array/strided.cuh"

namespace linalg::cuda {
namespace {

constexpr int kFlagsPerThread = 16;
constexpr int kTileFlags = kFlagsPerThread * kArrayThreads;

// A block takes one chunk of a slice, a tile at a time.
struct Flags {
  __device__ Slice Chunk() const {
    const int64_t first = slice.first + blockIdx.x * chunk;
    return {first, min(first + chunk, slice.end)};
  }

  // A bit for each of this thread's flags in the tile that starts at `tile`.
  __device__ uint32_t MaskAt(const IndexMap<1>& map, int64_t tile) const {
    const int64_t first = tile + threadIdx.x * kFlagsPerThread;
    const int64_t count = min(slice.end - first, int64_t{kFlagsPerThread});
    uint32_t mask = 0;
    if (can_pack && count == kFlagsPerThread) {
      const auto flags =
          PackedOrRepeated<uint8_t, kFlagsPerThread>(data + map.At(first)[0], map.inner_stride(0)).Unpacked();
#pragma unroll
      for (int k = 0; k < kFlagsPerThread; ++k) mask |= uint32_t{flags[k] != 0} << k;
    } else {
#pragma unroll 1
      for (int k = 0; k < count; ++k) mask |= uint32_t{data[map.At(first + k)[0]] != 0} << k;
    }
    return mask;
  }

  const uint8_t* data;
  bool can_pack;
  Slice slice;
  int64_t chunk;
};

struct Tally {
  int before;  // Over the earlier threads.
  int total;
};

// All of a block's threads call it together. A slice has few enough elements for an int.
__device__ Tally TallyOf(int own) {
  constexpr int kWarps = kArrayThreads / kWarpSize;
  __shared__ int warp_totals[kWarps];
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  int sum = own;
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const int earlier = __shfl_up_sync(kWholeWarp, sum, distance);
    if (lane >= distance) sum += earlier;
  }
  __syncthreads();  // The last call's readers are done.
  if (lane == kWarpSize - 1) warp_totals[warp] = sum;
  __syncthreads();
  Tally tally{sum - own, 0};
#pragma unroll
  for (int other = 0; other < kWarps; ++other) {
    if (other < warp) tally.before += warp_totals[other];
    tally.total += warp_totals[other];
  }
  return tally;
}

__global__ __launch_bounds__(kArrayThreads) void CountFlagsKernel(Flags flags, int32_t* counts,
                                                                  const __grid_constant__ IndexMap<1> map) {
  const Slice chunk = flags.Chunk();
  int count = 0;
  for (int64_t tile = chunk.first; tile < chunk.end; tile += kTileFlags) count += __popc(flags.MaskAt(map, tile));
  count = TallyOf(count).total;
  if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

// `found_before` is null for the first slice.
__global__ __launch_bounds__(kArrayThreads) void WritePositionsKernel(Flags flags, const int32_t* counts,
                                                                      const int64_t* found_before, int64_t* found_after,
                                                                      int64_t* positions, int64_t length,
                                                                      const __grid_constant__ IndexMap<1> map) {
  __shared__ uint16_t near[kTileFlags];  // Positions within the tile, gathered so that the writes coalesce.
  int earlier = 0;
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += kArrayThreads) earlier += counts[block];
  int64_t found = (found_before == nullptr ? 0 : *found_before) + TallyOf(earlier).total;
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *found_after = found + counts[blockIdx.x];
  const int64_t end = min(found + counts[blockIdx.x], length);
  for (int64_t tile = flags.Chunk().first; found < end && tile < flags.Chunk().end; tile += kTileFlags) {
    uint32_t mask = flags.MaskAt(map, tile);
    const Tally tally = TallyOf(__popc(mask));
    for (int next = tally.before; mask != 0; mask &= mask - 1) {
      near[next++] = threadIdx.x * kFlagsPerThread + __ffs(mask) - 1;
    }
    __syncthreads();
    for (int k = threadIdx.x; k < tally.total && found + k < end; k += kArrayThreads) {
      positions[found + k] = tile + near[k];
    }
    found += tally.total;
  }
}

__global__ __launch_bounds__(kArrayThreads) void PadKernel(const int64_t* found, int64_t* positions, int64_t length) {
  const int64_t first = (found == nullptr ? 0 : *found) + blockIdx.x * kArrayThreads + threadIdx.x;
  for (int64_t i = first; i < length; i += gridDim.x * kArrayThreads) positions[i] = 0;
}

// Where the count of the true flags before `index`, which ends a slice, is kept. Slices take turns at two places.
int64_t* FoundBefore(const NonzeroCall& call, int64_t index) {
  return index == 0 ? nullptr : call.found + DivideRoundingUp(index, kSliceElements) % 2;
}

template <class Bits>
__global__ __launch_bounds__(kArrayThreads) void SearchKernel(Slice slice, arrays::Ordering<Bits> order, bool right,
                                                              const Bits* sorted, int64_t size, int64_t stride,
                                                              const Bits* values, int64_t* y,
                                                              const __grid_constant__ IndexMap<1> map) {
  const Share<1> share(slice);
  if (!share.Has(0)) return;
  const Bits wanted = order.KeyOf(values[map.At(share[0])[0]]);
  // The answer is from `before` to `before + unknown`.
  int64_t before = 0;
  for (int64_t unknown = size; unknown > 0; unknown >>= 1) {
    const int64_t move = unknown - (unknown >> 1);
    const Bits key = order.KeyOf(sorted[(before + move - 1) * stride]);
    if (key < wanted || (right && key == wanted)) before += move;
  }
  y[share[0]] = before;
}

}  // namespace

cudaError_t LaunchNonzero(cudaStream_t stream, const NonzeroCall& call, Slice slice) {
  const int64_t count = slice.end - slice.first;
  const int64_t chunk = DivideRoundingUp(count, kMostNonzeroChunks * kTileFlags) * kTileFlags;
  const Flags flags{call.flags, CanPack(call.nest, 0, call.flags, 1, kFlagsPerThread), slice, chunk};
  const IndexMap<1> map(call.nest);
  const unsigned blocks = DivideRoundingUp(count, chunk);
  RETURN_IF_CUDA_ERROR(LaunchKernel(CountFlagsKernel, blocks, kArrayThreads, 0, stream, flags, call.counts, map));
  return LaunchKernel(WritePositionsKernel, blocks, kArrayThreads, 0, stream, flags, call.counts,
                      FoundBefore(call, slice.first), FoundBefore(call, slice.end), call.positions, call.length, map);
}

cudaError_t LaunchNonzeroPadding(cudaStream_t stream, const NonzeroCall& call) {
  const int64_t blocks = std::min(DivideRoundingUp(call.length, kArrayThreads), kMostNonzeroChunks);
  return LaunchKernel(PadKernel, blocks, kArrayThreads, 0, stream, FoundBefore(call, call.nest.count), call.positions,
                      call.length);
}

cudaError_t LaunchSearch(cudaStream_t stream, const StridedArray& sorted, const StridedArray& values,
                         const LoopNest& nest, bool right, int64_t* y, Slice slice) {
  return arrays::WithBits(sorted.dtype, [&]<class Bits>() {
    return LaunchShares<1>(SearchKernel<Bits>, stream, slice, arrays::Ordering<Bits>(sorted.dtype), right,
                           sorted.as<Bits>(), sorted.shape[0], sorted.strides[0], values.as<Bits>(), y,
                           IndexMap<1>(nest));
  });
}

}  // namespace linalg::cuda
