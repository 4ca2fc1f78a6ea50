// The kernel of a reduction. The order in which it merges depends only on its arguments.
#pragma once

#include "core/algorithms/array/reducers.h"
#include "core/cuda/array/elements.cuh"
#include "core/cuda/array/reduction_launchers.h"
#include "core/cuda/array/strided.cuh"
#include "core/ops/array/reductions.h"

namespace linalg::cuda {

// A thread's part in a pass.
struct Seat {
  static dim3 Blocks(const ReductionPass& pass) {
    return dim3(DivideRoundingUp(pass.outputs, kReductionThreads >> pass.lane_bits),
                std::max<int64_t>(DivideRoundingUp(pass.end - pass.begin, pass.chunk), 1));
  }

  __device__ explicit Seat(const ReductionPass& pass)
      : lanes(1 << pass.lane_bits),
        width(kReductionThreads >> pass.lane_bits),
        lane(pass.lanes_first ? threadIdx.x & (lanes - 1) : threadIdx.x >> (kReductionBits - pass.lane_bits)),
        column(pass.lanes_first ? threadIdx.x >> pass.lane_bits : threadIdx.x & (width - 1)),
        block_output(int64_t{blockIdx.x} * width),
        begin(pass.begin + blockIdx.y * pass.chunk),
        length(min(pass.chunk, pass.end - begin)) {}

  int lanes;
  int width;  // The block's outputs.
  int lane;
  int column;            // Which of them is this thread's.
  int64_t block_output;  // The first of them, within the pass.
  int64_t begin;         // Of the block's chunk.
  int length;
};

// The halves give halves where their reducer gives floats.
template <class Reducer, class T>
using ReducedTo =
    std::conditional_t<std::is_same_v<typename Reducer::Result, arrays::Computed<T>>, T, typename Reducer::Result>;

// Takes in one lane's elements of a chunk, from whose start `i` counts.
template <class Reducer, class T>
struct Folder {
  using S = Stored<T>;
  static constexpr bool kIsBinary = arrays::kIsBinary<Reducer>;
  static constexpr int kPack = 16 / sizeof(S);

  __device__ void Add(S a, S b, int i) { Reducer::Add(state, FromStored<T>(a), FromStored<T>(b), seat.begin + i); }

  // Two packs at a time. Returns where the whole packs end.
  __device__ int AddPacks() {
    using Pack = Packed<S, kPack>;
    const int end = seat.length / kPack * kPack;
    const int step = seat.lanes * kPack;
#pragma unroll 1
    for (int i = seat.lane * kPack; i < end; i += 2 * step) {
      const auto at = map.template Find<2>(seat.begin + i, step, seat.begin + end - kPack);
      Pack a[2];
      Pack b[2] = {};
#pragma unroll
      for (int p = 0; p < 2; ++p) {
        a[p] = Pack::Load(x + at[p][0]);
        if constexpr (kIsBinary) b[p] = Pack::Load(y + at[p][1]);
      }
      // Chosen afterwards, since a branch would draw the second load behind the first pack's arithmetic.
      AddPack(a[0], b[0], i);
      const typename Reducer::State after_first = state;
      AddPack(a[1], b[1], i + step);
      if (i + step >= end) state = after_first;
    }
    return end;
  }

  __device__ void AddPack(const Packed<S, kPack>& packed_a, const Packed<S, kPack>& packed_b, int i) {
    const auto a = packed_a.Unpacked();
    const auto b = packed_b.Unpacked();
#pragma unroll
    for (int k = 0; k < kPack; ++k) Add(a[k], b[k], i + k);
  }

  // Along one axis, while there are enough for a whole round. Returns the lane's next element.
  __device__ int AddRounds(int i) {
    constexpr int kRound = sizeof(S) == 1 ? 16 : 2 * kPack;
    const int64_t x_step = seat.lanes * map.inner_stride(0);
    const int64_t y_step = seat.lanes * map.inner_stride(1);
    const S* next_x = x + (seat.begin + i) * map.inner_stride(0);
    const S* next_y = y + (seat.begin + i) * map.inner_stride(1);
#pragma unroll 1
    for (; i + (kRound - 1) * seat.lanes < seat.length; i += kRound * seat.lanes) {
      S a[kRound];
      S b[kRound] = {};
#pragma unroll
      for (int k = 0; k < kRound; ++k, next_x += x_step, next_y += y_step) {
        a[k] = *next_x;
        if constexpr (kIsBinary) b[k] = *next_y;
      }
#pragma unroll
      for (int k = 0; k < kRound; ++k) Add(a[k], b[k], i + k * seat.lanes);
    }
    return i;
  }

  __device__ void AddRest(int i) {
    constexpr int kRound = sizeof(S) == 16 ? 2 : 4;
#pragma unroll 1
    for (; i < seat.length; i += kRound * seat.lanes) {
      const auto at = map.template Find<kRound>(seat.begin + i, seat.lanes, seat.begin + seat.length - 1);
      S a[kRound];
      S b[kRound] = {};
#pragma unroll
      for (int k = 0; k < kRound; ++k) {
        a[k] = x[at[k][0]];
        if constexpr (kIsBinary) b[k] = y[at[k][1]];
      }
#pragma unroll
      for (int k = 0; k < kRound; ++k) {
        if (i + k * seat.lanes < seat.length) Add(a[k], b[k], i + k * seat.lanes);
      }
    }
  }

  __device__ typename Reducer::State Fold(bool is_packed) {
    AddRest(is_packed ? AddPacks() + seat.lane : map.is_flat() ? AddRounds(seat.lane) : seat.lane);
    return state;
  }

  const Seat& seat;
  const IndexMap<2>& map;
  const S* x;
  const S* y;
  typename Reducer::State state;
};

template <class Reducer, class T>
__global__ __launch_bounds__(kReductionThreads) void ReduceKernel(
    ReductionPass pass, bool is_packed, const Stored<T>* x, const Stored<T>* y, Stored<ReducedTo<Reducer, T>>* result,
    Finishing finishing, const __grid_constant__ IndexMap<3> kept, const __grid_constant__ IndexMap<2> reduced) {
  using State = typename Reducer::State;
  using Stage = ReductionPass::Stage;
  const Seat seat(pass);
  auto* const states = reinterpret_cast<State*>(pass.states);
  State state = Reducer::Start();
  if (const int64_t output = seat.block_output + seat.column; output < pass.outputs) {
    if (pass.stage == Stage::kMerge) {
#pragma unroll 1
      for (int i = seat.lane; i < seat.length; i += seat.lanes) {
        state = Reducer::Merge(state, states[output * pass.pitch + i]);
      }
    } else {
      const auto at = kept.At(pass.first_output + output);
      state = Folder<Reducer, T>{seat, reduced, x + at[0], y + at[1], state}.Fold(is_packed);
    }
  }

  // Lane by lane, so that whole warps drop out of the tree. The gaps spread a warp over the banks.
  __shared__ State shared[kReductionThreads + kReductionThreads / 16];
  const auto slot = [&](int i) -> State& { return shared[i + i / 16]; };
  const int thread = threadIdx.x;
  if (seat.lanes > 1) slot(seat.lane * seat.width + seat.column) = state;
#pragma unroll 1
  for (int half = kReductionThreads / 2; half >= seat.width; half /= 2) {
    __syncthreads();
    if (thread < half) slot(thread) = state = Reducer::Merge(slot(thread), slot(thread + half));
  }

  const int64_t output = seat.block_output + thread;
  if (thread >= seat.width || output >= pass.outputs) return;
  if (pass.stage == Stage::kWhole || pass.stage == Stage::kMerge) {
    result[kept.At(pass.first_output + output)[ReducedArrays::kResult]] =
        ToStored<ReducedTo<Reducer, T>>(Reducer::Finish(state, finishing));
  } else {
    State& partial = states[output * pass.pitch + blockIdx.y];
    partial = pass.stage == Stage::kAddStates ? Reducer::Merge(partial, state) : state;
  }
}

template <class Reducer, class T>
cudaError_t LaunchReduce(cudaStream_t stream, const ReducedArrays& arrays, const ReductionPass& pass) {
  const auto can_pack = [&](int array, const std::byte* data) {
    return arrays.reduced.axes[0].strides[array] == 1 &&
           CanPack(arrays.reduced, array, data, sizeof(T), Folder<Reducer, T>::kPack) &&
           KeepsAlignment(arrays.kept, array, 0, sizeof(T), 16);
  };
  const bool is_packed = can_pack(0, arrays.x) && (!Folder<Reducer, T>::kIsBinary || can_pack(1, arrays.y));
  return LaunchKernel(ReduceKernel<Reducer, T>, Seat::Blocks(pass), kReductionThreads, 0, stream, pass, is_packed,
                      reinterpret_cast<const Stored<T>*>(arrays.x), reinterpret_cast<const Stored<T>*>(arrays.y),
                      reinterpret_cast<Stored<ReducedTo<Reducer, T>>*>(arrays.result), arrays.finishing,
                      IndexMap<3>(arrays.kept), IndexMap<2>(arrays.reduced));
}

template <template <class> class Reducer, const auto& kDTypes>
ReducerLaunchers LaunchersOf(DType dtype) {
  const auto of = [&]<class T>() {
    using Typed = Reducer<arrays::Computed<T>>;
    return ReducerLaunchers{sizeof(typename Typed::State), LaunchReduce<Typed, T>};
  };
  return WithScalarOf<kDTypes>(dtype, of, ReducerLaunchers());
}

}  // namespace linalg::cuda
