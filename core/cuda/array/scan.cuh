// The kernel of a scan. A block goes along its chunk in steps, in which each lane has a few neighbouring elements.
#pragma once

#include "core/cuda/array/reduce.cuh"

namespace linalg::cuda {

// Returns `carry` merged with the states of the earlier lanes, and merges those of all into `carry`.
template <class Reducer, class State>
__device__ State ScanLanes(const Seat& seat, bool lanes_first, State own, State& carry) {
  __shared__ State shared[2][kReductionThreads];
  State before = carry;
  if (seat.lanes > 1) {
    const int thread = threadIdx.x;
    const int spacing = lanes_first ? 1 : seat.width;
    int side = 0;
    shared[side][thread] = own;
    __syncthreads();
#pragma unroll 1
    for (int distance = 1; distance < seat.lanes; distance *= 2) {
      if (seat.lane >= distance) own = Reducer::Merge(shared[side][thread - distance * spacing], own);
      side ^= 1;
      shared[side][thread] = own;
      __syncthreads();
    }
    if (seat.lane > 0) before = Reducer::Merge(carry, shared[side][thread - spacing]);
    own = shared[side][thread + (seat.lanes - 1 - seat.lane) * spacing];
    __syncthreads();
  }
  carry = Reducer::Merge(carry, own);
  return before;
}

template <class Reducer, class T>
__global__ __launch_bounds__(kReductionThreads) void ScanKernel(ReductionPass pass, const Stored<T>* x, int64_t x_step,
                                                                Stored<ReducedTo<Reducer, T>>* y, int64_t y_step,
                                                                const __grid_constant__ IndexMap<3> kept) {
  using State = typename Reducer::State;
  using Result = ReducedTo<Reducer, T>;
  constexpr int kCount = sizeof(Result) <= 4 ? 8 : 32 / sizeof(Result);
  using In = Packed<Stored<T>, kCount>;
  using Out = Packed<Stored<Result>, kCount>;
  const Seat seat(pass);
  const int64_t output = seat.block_output + seat.column;
  const bool has_output = output < pass.outputs;
  State carry = Reducer::Start();
  if (has_output) {
    const auto at = kept.At(pass.first_output + output);
    x += at[0] + seat.begin * x_step;
    y += at[ReducedArrays::kResult] + seat.begin * y_step;
    if (seat.begin > 0) carry = reinterpret_cast<const State*>(pass.states)[output * pass.pitch + blockIdx.y - 1];
  }
  const bool reads_packs = x_step == 1 && In::IsAligned(x);
  const bool writes_packs = y_step == 1 && Out::IsAligned(y);
#pragma unroll 1
  for (int done = 0; done < seat.length; done += seat.lanes * kCount) {
    const int first = done + seat.lane * kCount;
    const int left = has_output ? seat.length - first : 0;
    Several<Stored<T>, kCount> in{};
    if (reads_packs && left >= kCount) {
      in = In::Load(x + first).Unpacked();
    } else {
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        if (k < left) in[k] = x[(first + k) * x_step];
      }
    }
    // The zeros past the chunk's end reach only prefixes that are not written.
    State state = Reducer::Start();
#pragma unroll
    for (int k = 0; k < kCount; ++k) Reducer::Add(state, FromStored<T>(in[k]), {}, 0);
    state = ScanLanes<Reducer>(seat, pass.lanes_first, state, carry);
    Several<Stored<Result>, kCount> out;
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      Reducer::Add(state, FromStored<T>(in[k]), {}, 0);
      out[k] = ToStored<Result>(Reducer::Finish(state, {}));
    }
    if (writes_packs && left >= kCount) {
      Out::Store(y + first, out);
    } else {
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        if (k < left) y[(first + k) * y_step] = out[k];
      }
    }
  }
}

template <class Reducer, class T>
cudaError_t LaunchScan(cudaStream_t stream, const ReducedArrays& arrays, const ReductionPass& pass) {
  const LoopNest::Strides& steps = arrays.reduced.axes[0].strides;
  return LaunchKernel(ScanKernel<Reducer, T>, Seat::Blocks(pass), kReductionThreads, 0, stream, pass,
                      reinterpret_cast<const Stored<T>*>(arrays.x), steps[0],
                      reinterpret_cast<Stored<ReducedTo<Reducer, T>>*>(arrays.result), steps[1],
                      IndexMap<3>(arrays.kept));
}

template <template <class> class Reducer>
ReducerLaunchers LaunchersWithScanOf(DType dtype) {
  const auto of = [&]<class T>() {
    using Typed = Reducer<arrays::Computed<T>>;
    return ReducerLaunchers{sizeof(typename Typed::State), LaunchReduce<Typed, T>, LaunchScan<Typed, T>};
  };
  return WithScalarOf<kNumericDTypes>(dtype, of, ReducerLaunchers());
}

}  // namespace linalg::cuda
