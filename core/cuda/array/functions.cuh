// The element-wise functions. Those of one type, Form and Work share a kernel, and so the code that moves elements.
#pragma once

#include "core/algorithms/array/functors.h"
#include "core/cuda/array/elements.cuh"
#include "core/cuda/array/strided.cuh"

namespace linalg::cuda {

template <class T, Form kForm, Work kWork>
struct Family {
  using First = arrays::FirstOf<kForm, T>;
  using Result = arrays::ResultOf<kForm, T>;
  using Computed = arrays::Computed<T>;
  static constexpr int kArity = ArityOf(kForm);
  static constexpr int kCount = kElementsPerThread<T>;

  static constexpr bool Has(const FunctionRow& row) {
    return row.form == kForm && row.work == kWork && Contains(row.dtypes, kDTypeOf<T>);
  }
  static constexpr bool kIsEmpty = std::ranges::none_of(kFunctions, Has);
  template <size_t kRow>
  static constexpr bool kHas = Has(kFunctions[kRow]);

  struct Pointers {
    const Stored<First>* x;
    const Stored<T>* y;
    const Stored<T>* z;
    Stored<Result>* result;
  };

  struct Operands {
    Several<Stored<First>, kCount> x;
    Several<Stored<T>, kCount> y, z;
  };
  using Results = Several<arrays::Computed<Result>, kCount>;

  template <Function kFunction>
  __device__ __noinline__ static Computed Outlined(Computed x, Computed y) {
    return arrays::Functor<kFunction>::template Apply<Computed>(x, y, y);
  }

  template <size_t kRow>
  __device__ static bool ApplyIfChosen([[maybe_unused]] Function function, [[maybe_unused]] const Operands& in,
                                       [[maybe_unused]] Results& out) {
    if constexpr (kHas<kRow>) {
      constexpr auto kFunction = static_cast<Function>(kRow);
      if (function != kFunction) return false;
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        const auto x = FromStored<First>(in.x[k]);
        const Computed y = FromStored<T>(in.y[k]);
        if constexpr (kWork == Work::kHeavy && arrays::kIsComplex<T>) {
          out[k] = Outlined<kFunction>(x, y);
        } else {
          out[k] = arrays::Functor<kFunction>::template Apply<Computed>(x, y, FromStored<T>(in.z[k]));
        }
      }
    }
    return kHas<kRow>;
  }

  template <size_t... kRows>
  __device__ static Results Apply(Function function, const Operands& in, std::index_sequence<kRows...> /*rows*/) {
    Results out{};
    static_cast<void>((ApplyIfChosen<kRows>(function, in, out) || ...));
    return out;
  }

  __device__ static Operands Load(const Pointers& data, const IndexMap<kArity>& map, const Share<kCount>& share) {
    Operands in{};
    if (share.is_packed) {
      const auto at = map.At(share.first);
      const PackedOrRepeated<Stored<First>, kCount> x(data.x + at[0], map.inner_stride(0));
      if constexpr (kArity > 1) {
        const PackedOrRepeated<Stored<T>, kCount> y(data.y + at[1], map.inner_stride(1));
        if constexpr (kArity > 2) {
          in.z = PackedOrRepeated<Stored<T>, kCount>(data.z + at[2], map.inner_stride(2)).Unpacked();
        }
        in.y = y.Unpacked();
      }
      in.x = x.Unpacked();
      return in;
    }
    const auto at = share.OffsetsIn(map);
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      in.x[k] = data.x[at[k][0]];
      if constexpr (kArity > 1) in.y[k] = data.y[at[k][1]];
      if constexpr (kArity > 2) in.z[k] = data.z[at[k][2]];
    }
    return in;
  }
};

template <class F>
__global__ __launch_bounds__(kArrayThreads) void FunctionKernel(Slice slice, Function function, bool can_pack,
                                                                typename F::Pointers data,
                                                                const __grid_constant__ IndexMap<F::kArity> map) {
  using Result = typename F::Result;
  const Share<F::kCount> share(slice, can_pack);
  const auto results = F::Apply(function, F::Load(data, map, share), arrays::EveryFunction());
  Several<Stored<Result>, F::kCount> out;
#pragma unroll
  for (int k = 0; k < F::kCount; ++k) out[k] = ToStored<Result>(results[k]);
  if (share.is_packed) return Packed<Stored<Result>, F::kCount>::Store(data.result + share.first, out);
#pragma unroll
  for (int k = 0; k < F::kCount; ++k) {
    if (share.Has(k)) data.result[share[k]] = out[k];
  }
}

template <class T, Form kForm, Work kWork>
cudaError_t LaunchFamily([[maybe_unused]] cudaStream_t stream, [[maybe_unused]] const FunctionCall& call,
                         [[maybe_unused]] Slice slice) {
  using F = Family<T, kForm, kWork>;
  if constexpr (F::kIsEmpty) {
    return cudaErrorInvalidValue;
  } else {
    bool can_pack = IsAlignedForPacks(call.result);
    for (int k = 0; k < F::kArity; ++k) {
      can_pack &= CanPack(call.nest, k, call.operands[k], k == 0 ? sizeof(typename F::First) : sizeof(T), F::kCount);
    }
    const typename F::Pointers data{reinterpret_cast<const Stored<typename F::First>*>(call.operands[0]),
                                    reinterpret_cast<const Stored<T>*>(call.operands[1]),
                                    reinterpret_cast<const Stored<T>*>(call.operands[2]),
                                    reinterpret_cast<Stored<typename F::Result>*>(call.result)};
    return LaunchShares<F::kCount>(FunctionKernel<F>, stream, slice, call.function, can_pack, data,
                                   IndexMap<F::kArity>(call.nest));
  }
}

template <class T, size_t... kRows>
cudaError_t LaunchRow(cudaStream_t stream, const FunctionCall& call, Slice slice,
                      std::index_sequence<kRows...> /*rows*/) {
  static constexpr std::array kLaunchers = {&LaunchFamily<T, kFunctions[kRows].form, kFunctions[kRows].work>...};
  return kLaunchers[static_cast<size_t>(call.function)](stream, call, slice);
}

template <const auto& kDTypes>
cudaError_t LaunchFunction(cudaStream_t stream, const FunctionCall& call, Slice slice) {
  return WithScalarOf<kDTypes>(call.dtype,
                               [&]<class T>() { return LaunchRow<T>(stream, call, slice, arrays::EveryFunction()); });
}

}  // namespace linalg::cuda
