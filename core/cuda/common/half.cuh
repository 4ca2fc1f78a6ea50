// The 16-bit types are only stored; arithmetic is in float.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "core/cuda/common/scalar.cuh"
#include "core/tensor/half.h"

namespace linalg::cuda {

template <class T>
using Widened = std::conditional_t<sizeof(T) == 2, float, T>;

template <class T>
__device__ Widened<T> Widen(T value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return __half2float(__ushort_as_half(value.bits));
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return __bfloat162float(__ushort_as_bfloat16(value.bits));
  } else {
    return value;
  }
}

template <class T>
__device__ T Rounded(Widened<T> value) {
  T rounded;
  if constexpr (std::is_same_v<T, Float16>) {
    rounded.bits = __half_as_ushort(__float2half_rn(value));
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    rounded.bits = __bfloat16_as_ushort(__float2bfloat16_rn(value));
  } else {
    rounded = value;
  }
  return rounded;
}

// Calls f<T, Result>() with the types of a product's operands and of its result, which has their type or the widened
// one.
template <class F>
cudaError_t WithProductScalars(DType operands, DType result, F f) {
  return WithDeviceScalar<kProductDTypes>(operands, [&]<class T>() {
    return result == operands ? f.template operator()<T, T>() : f.template operator()<T, Widened<T>>();
  });
}

}  // namespace linalg::cuda
