// From elements to the pairs that are sorted, and back.
#include "core/cuda/array/sort_launchers.h"
#include "core/cuda/array/strided.cuh"

namespace linalg::cuda {
namespace {

template <class Bits>
struct Coding {
  using Key = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;

  Coding(const SortCall& call, const SortedPairs& pairs)
      : order(call.dtype),
        flip(call.descending ? arrays::kLargest<Bits> : 0),
        length(pairs.length),
        x(reinterpret_cast<const Bits*>(call.x)),
        keys(reinterpret_cast<Key*>(pairs.keys[pairs.side])),
        positions(pairs.positions[pairs.side]) {}

  arrays::Ordering<Bits> order;
  Bits flip;
  Divisor length;
  const Bits* x;
  Key* keys;
  uint32_t* positions;
};

template <class Bits>
__global__ __launch_bounds__(kArrayThreads) void MakePairsKernel(Slice slice, Coding<Bits> coding, int32_t* row_starts,
                                                                 const __grid_constant__ IndexMap<1> map) {
  const Share<1> share(slice);
  if (!share.Has(0)) return;
  const auto i = static_cast<uint32_t>(share[0] - slice.first);
  const auto [row, position] = coding.length.Split(i);
  coding.keys[i] = static_cast<Bits>(coding.order.KeyOf(coding.x[map.At(share[0])[0]]) ^ coding.flip);
  coding.positions[i] = position;
  if (row_starts == nullptr) return;
  if (i == 0) row_starts[0] = 0;
  if (position + 1 == coding.length.value()) row_starts[row + 1] = i + 1;
}

template <class Bits>
__global__ __launch_bounds__(kArrayThreads) void WriteSortedKernel(Slice slice, Coding<Bits> coding,
                                                                   bool gives_positions, void* y,
                                                                   const __grid_constant__ IndexMap<1> map) {
  const Share<1> share(slice);
  if (!share.Has(0)) return;
  const auto i = static_cast<uint32_t>(share[0] - slice.first);
  if (gives_positions) {
    static_cast<int64_t*>(y)[share[0]] = coding.positions[i];
    return;
  }
  const auto key = static_cast<Bits>(coding.keys[i] ^ coding.flip);
  Bits bits = coding.order.BitsOf(key);
  if (coding.order.IsShared(key)) {
    bits = coding.x[map.At(share[0] - coding.length.Split(i).remainder + coding.positions[i])[0]];
  }
  static_cast<Bits*>(y)[share[0]] = bits;
}

}  // namespace

cudaError_t LaunchMakePairs(cudaStream_t stream, const SortCall& call, const SortedPairs& pairs, Slice slice) {
  return arrays::WithBits(call.dtype, [&]<class Bits>() {
    return LaunchShares<1>(MakePairsKernel<Bits>, stream, slice, Coding<Bits>(call, pairs), pairs.row_starts,
                           IndexMap<1>(call.nest));
  });
}

cudaError_t LaunchWriteSorted(cudaStream_t stream, const SortCall& call, const SortedPairs& pairs, Slice slice) {
  return arrays::WithBits(call.dtype, [&]<class Bits>() {
    return LaunchShares<1>(WriteSortedKernel<Bits>, stream, slice, Coding<Bits>(call, pairs), call.gives_positions,
                           call.y, IndexMap<1>(call.nest));
  });
}

}  // namespace linalg::cuda
