// take, index_put and index_add.
#include "core/cuda/array/elements.cuh"
#include "core/cuda/array/strided.cuh"

namespace linalg::cuda {
namespace {

constexpr int kCount = 4;

using Atomic64 = unsigned long long;

template <class Word>
__global__ __launch_bounds__(kArrayThreads) void TakeKernel(Slice slice, Targets sources, const Word* x, Word* y,
                                                            const __grid_constant__ IndexMap<2> map) {
  const Share<kCount> share(slice);
  const auto at = share.OffsetsIn(map);
  int64_t places[kCount];
  Word words[kCount];
#pragma unroll
  for (int k = 0; k < kCount; ++k) places[k] = sources.indices[at[k][1]];
#pragma unroll
  for (int k = 0; k < kCount; ++k) places[k] = arrays::CheckedIndex(places[k], sources.size, sources.guard);
#pragma unroll
  for (int k = 0; k < kCount; ++k) words[k] = x[at[k][0] + places[k] * sources.stride];
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    if (share.Has(k)) y[share[k]] = words[k];
  }
}

__device__ int64_t PlaceOf(const Targets& targets, int64_t position) {
  return arrays::CheckedIndex(targets.indices[position * targets.step], targets.size, targets.guard);
}

__global__ __launch_bounds__(kArrayThreads) void ClaimKernel(Slice slice, Targets targets, bool clears,
                                                             uint64_t* owners) {
  const Share<1> share(slice);
  if (!share.Has(0)) return;
  uint64_t* const owner = owners + PlaceOf(targets, share[0]);
  if (clears) {
    *owner = 0;
  } else {
    atomicMax(reinterpret_cast<Atomic64*>(owner), static_cast<Atomic64>(share[0]));
  }
}

template <class Word>
__global__ __launch_bounds__(kArrayThreads) void PutKernel(Slice slice, Targets targets, const uint64_t* owners,
                                                           const Word* values, Word* y,
                                                           const __grid_constant__ IndexMap<3> map) {
  const Share<kCount> share(slice);
  const auto at = share.OffsetsIn(map);
  Word words[kCount];
  int64_t places[kCount];
#pragma unroll
  for (int k = 0; k < kCount; ++k) words[k] = values[at[k][0]];
#pragma unroll
  for (int k = 0; k < kCount; ++k) places[k] = PlaceOf(targets, at[k][2]);
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    if (share.Has(k) && owners[places[k]] == static_cast<uint64_t>(at[k][2])) {
      y[at[k][1] + places[k] * targets.stride] = words[k];
    }
  }
}

// The power of two that takes numbers with at most this exponent field below 2^fold_bits.
__device__ int ScaleOf(const ScatteredSums& sums, int64_t i) { return 1022 - sums.exponents[i] + sums.fold_bits; }

__device__ void AddToSum(const ScatteredSums& sums, bool finds_exponents, int64_t i, double value) {
  if (value == 0) return;
  if (finds_exponents) {
    const auto exponent = static_cast<int32_t>(SizeBits(value) >> 20);
    // Looking first spares most values the atomic operation.
    if (isfinite(value) && exponent > sums.exponents[i]) atomicMax(sums.exponents + i, exponent);
  } else if (sums.exponents == nullptr || !isfinite(value)) {
    atomicAdd(sums.high + i, value);
  } else {
    const double scaled = scalbn(value, ScaleOf(sums, i));
    const double high = rint(scaled);
    const double low = rint(scalbn(scaled - high, sums.fold_bits));
    atomicAdd(sums.high + i, high);
    if (low != 0) atomicAdd(sums.low + i, low);
  }
}

__device__ double PlusSum(double x, const ScatteredSums& sums, int64_t i) {
  double sum = sums.high[i];
  if (sums.exponents != nullptr) sum = scalbn(sum + scalbn(sums.low[i], -sums.fold_bits), -ScaleOf(sums, i));
  if (isnan(sum)) return NAN;     // Its bits would depend on the order.
  return sum == 0 ? x : x + sum;  // A -0 that nothing was added to stays.
}

template <class T>
__global__ __launch_bounds__(kArrayThreads) void ScatterSumsKernel(Slice slice, Targets targets, ScatteredSums sums,
                                                                   bool finds_exponents, const Stored<T>* values,
                                                                   const __grid_constant__ IndexMap<3> map) {
  const Share<1> share(slice);
  if (!share.Has(0)) return;
  const auto at = map.At(share[0]);
  const auto value = FromStored<T>(values[at[0]]);
  const int64_t i = at[1] + PlaceOf(targets, at[2]) * targets.stride;
  if constexpr (std::is_integral_v<T>) {
    atomicAdd(reinterpret_cast<Atomic64*>(sums.high) + i, static_cast<Atomic64>(value));
  } else if constexpr (arrays::kIsComplex<T>) {
    AddToSum(sums, finds_exponents, 2 * i, value.real());
    AddToSum(sums, finds_exponents, 2 * i + 1, value.imag());
  } else {
    AddToSum(sums, finds_exponents, i, value);
  }
}

template <class T>
__global__ __launch_bounds__(kArrayThreads) void AddSumsKernel(Slice slice, ScatteredSums sums, const Stored<T>* x,
                                                               Stored<T>* y, const __grid_constant__ IndexMap<1> map) {
  const Share<1> share(slice);
  if (!share.Has(0)) return;
  const int64_t i = share[0];
  const auto value = FromStored<T>(x[map.At(i)[0]]);
  if constexpr (std::is_integral_v<T>) {
    y[i] = static_cast<T>(static_cast<Atomic64>(value) + reinterpret_cast<const Atomic64*>(sums.high)[i]);
  } else if constexpr (arrays::kIsComplex<T>) {
    y[i] = MakeScalar<Stored<T>>(PlusSum(value.real(), sums, 2 * i), PlusSum(value.imag(), sums, 2 * i + 1));
  } else {
    y[i] = CastTo<T>(PlusSum(value, sums, i));
  }
}

}  // namespace

cudaError_t LaunchTake(cudaStream_t stream, const TakeCall& call, Slice slice) {
  const auto launch = [&]<class Word>() {
    return LaunchShares<kCount>(TakeKernel<Word>, stream, slice, {call.indices, 0, call.size, call.stride, call.guard},
                                reinterpret_cast<const Word*>(call.x), reinterpret_cast<Word*>(call.y),
                                IndexMap<2>(call.nest));
  };
  const auto is_word = [&](DType dtype) { return SizeOf(dtype) == call.word_bytes; };
  return arrays::WithWord(*std::ranges::find_if(kAllDTypes, is_word), launch);
}

cudaError_t LaunchClaim(cudaStream_t stream, const Targets& targets, bool clears, uint64_t* owners, Slice slice) {
  return LaunchShares<1>(ClaimKernel, stream, slice, targets, clears, owners);
}

cudaError_t LaunchPut(cudaStream_t stream, const ScatterCall& call, const uint64_t* owners, Slice slice) {
  return arrays::WithWord(call.dtype, [&]<class Word>() {
    return LaunchShares<kCount>(PutKernel<Word>, stream, slice, call.targets, owners,
                                reinterpret_cast<const Word*>(call.values), reinterpret_cast<Word*>(call.y),
                                IndexMap<3>(call.nest));
  });
}

cudaError_t LaunchScatterSums(cudaStream_t stream, const ScatterCall& call, const ScatteredSums& sums,
                              bool finds_exponents, Slice slice) {
  return WithScalarOf<kNumericDTypes>(call.dtype, [&]<class T>() {
    return LaunchShares<1>(ScatterSumsKernel<T>, stream, slice, call.targets, sums, finds_exponents,
                           reinterpret_cast<const Stored<T>*>(call.values), IndexMap<3>(call.nest));
  });
}

cudaError_t LaunchAddSums(cudaStream_t stream, const StridedArray& x, const LoopNest& nest, const ScatteredSums& sums,
                          std::byte* y, Slice slice) {
  return WithScalarOf<kNumericDTypes>(x.dtype, [&]<class T>() {
    return LaunchShares<1>(AddSumsKernel<T>, stream, slice, sums, x.as<Stored<T>>(), reinterpret_cast<Stored<T>*>(y),
                           IndexMap<1>(nest));
  });
}

}  // namespace linalg::cuda
