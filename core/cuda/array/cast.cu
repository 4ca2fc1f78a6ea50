// Casts, with a kernel for each result type rather than for each pair, and arange.
#include "core/cuda/array/elements.cuh"
#include "core/cuda/array/strided.cuh"

namespace linalg::cuda {
namespace {

template <class To>
struct Caster {
  static constexpr int kCount = kElementsPerThread<To>;

  template <class From>
  __device__ bool CastIfFrom() {
    constexpr bool kIsAllowed = !arrays::kIsComplex<From> || arrays::kIsComplex<To> || std::is_same_v<To, bool>;
    if constexpr (kIsAllowed) {
      if (dtype != kDTypeOf<From>) return false;
      const auto* from = static_cast<const Stored<From>*>(data);
      Several<Stored<From>, kCount> in;
      if (is_packed) {
        in = PackedOrRepeated<Stored<From>, kCount>(from + at[0][0], stride).Unpacked();
      } else {
#pragma unroll
        for (int k = 0; k < kCount; ++k) in[k] = from[at[k][0]];
      }
#pragma unroll
      for (int k = 0; k < kCount; ++k) out[k] = CastTo<To>(FromStored<From>(in[k]));
    }
    return kIsAllowed;
  }

  template <class... From>
  __device__ void CastFromOneOf() {
    static_assert(sizeof...(From) == std::tuple_size_v<decltype(kAllDTypes)>);
    static_cast<void>((CastIfFrom<From>() || ...));
  }

  const void* data;
  DType dtype;
  bool is_packed;
  int64_t stride;
  Several<IndexMap<1>::Offsets, kCount> at;
  Several<Stored<To>, kCount> out;
};

// Each array has a map of its own, so that a dense one needs no division.
template <class To>
__global__ __launch_bounds__(kArrayThreads) void CastKernel(Slice slice, bool can_pack, DType dtype, const void* from,
                                                            Stored<To>* to, const __grid_constant__ IndexMap<1> reads,
                                                            const __grid_constant__ IndexMap<1> writes) {
  constexpr int kCount = Caster<To>::kCount;
  const Share<kCount> share(slice, can_pack);
  Caster<To> caster{from, dtype, share.is_packed, reads.inner_stride(0), {}, {}};
  if (share.is_packed) {
    caster.at[0] = reads.At(share.first);
  } else {
    caster.at = share.OffsetsIn(reads);
  }
  caster.template CastFromOneOf<float, double, std::complex<float>, std::complex<double>, Float16, Bfloat16, bool,
                                int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>();
  if (share.is_packed) return Packed<Stored<To>, kCount>::Store(to + writes.At(share.first)[0], caster.out);
  const auto at = share.OffsetsIn(writes);
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    if (share.Has(k)) to[at[k][0]] = caster.out[k];
  }
}

template <class To>
__global__ __launch_bounds__(kArrayThreads) void ArangeKernel(Slice slice, bool is_integer, const void* start,
                                                              const void* step, Stored<To>* y) {
  const Share<kElementsPerThread<To>> share(slice);
  const uint64_t start_bits = *static_cast<const uint64_t*>(start);
  const uint64_t step_bits = *static_cast<const uint64_t*>(step);
#pragma unroll 1
  for (int k = 0; k < kElementsPerThread<To> && share.Has(k); ++k) {
    const int64_t i = share[k];
    y[i] = is_integer ? CastTo<To>(static_cast<int64_t>(start_bits + i * step_bits))
                      : CastTo<To>(__longlong_as_double(start_bits) +
                                   RoundedProduct(static_cast<double>(i), __longlong_as_double(step_bits)));
  }
}

// A type of the same width whose cast to itself keeps every bit.
DType CarrierOf(DType dtype) {
  if (dtype == DType::kComplex128) return dtype;
  return arrays::WithBits(dtype, [&]<class Bits>() { return kDTypeOf<Bits>; });
}

}  // namespace

cudaError_t LaunchCast(cudaStream_t stream, const CastCall& call, Slice slice) {
  const bool is_copy = call.from_dtype == call.to_dtype;
  const DType from = is_copy ? CarrierOf(call.from_dtype) : call.from_dtype;
  const LoopNest reads = call.nest.Of(0);
  const LoopNest writes = call.nest.Of(1);
  return WithScalar(is_copy ? from : call.to_dtype, [&]<class To>() {
    constexpr int kCount = Caster<To>::kCount;
    const bool can_pack = CanPack(reads, 0, call.from, SizeOf(from), kCount) && writes.axes[0].strides[0] == 1 &&
                          CanPack(writes, 0, call.to, sizeof(To), kCount);
    return LaunchShares<kCount>(CastKernel<To>, stream, slice, can_pack, from, call.from,
                                reinterpret_cast<Stored<To>*>(call.to), IndexMap<1>(reads), IndexMap<1>(writes));
  });
}

cudaError_t LaunchArange(cudaStream_t stream, const StridedArray& start, const StridedArray& step,
                         const StridedArray& y, Slice slice) {
  return WithScalar(y.dtype, [&]<class To>() {
    return LaunchShares<kElementsPerThread<To>>(ArangeKernel<To>, stream, slice, IsInteger(start.dtype), start.data,
                                                step.data, y.as<Stored<To>>());
  });
}

}  // namespace linalg::cuda
