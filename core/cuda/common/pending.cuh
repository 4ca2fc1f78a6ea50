// Results that others wait for without a barrier. Each starts as a NaN of all ones, which no result may be.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

template <class T>
__device__ T Pending() {
  if constexpr (kIsComplex<T>) {
    return {Pending<RealOf<T>>(), Pending<RealOf<T>>()};
  } else if constexpr (sizeof(T) == 4) {
    return __int_as_float(-1);
  } else {
    return __longlong_as_double(-1);
  }
}

__device__ inline bool IsPending(float value) { return __float_as_int(value) == -1; }
__device__ inline bool IsPending(double value) { return __double2hiint(value) == -1; }
// The parts may arrive one by one.
template <class R>
__device__ bool IsPending(Complex<R> value) {
  return IsPending(value.re) | IsPending(value.im);
}

// kNearby says that all sums are in one block, so that its first-level cache can serve them.
template <bool kNearby, class T>
__device__ T LoadPublished(const T* address) {
  __builtin_assume(__isGlobal(address));
  if constexpr (sizeof(T) == 16) {
    return {LoadPublished<kNearby>(&address->re), LoadPublished<kNearby>(&address->im)};
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    Bits* const source = reinterpret_cast<Bits*>(const_cast<T*>(address));
    const Bits bits = kNearby ? __nv_atomic_load_n(source, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK)
                              : __nv_atomic_load_n(source, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    T value;
    memcpy(&value, &bits, sizeof(T));
    return value;
  }
}

template <class T>
__device__ void Publish(T* address, T value, bool nearby) {
  __builtin_assume(__isGlobal(address));
  if constexpr (sizeof(T) == 16) {
    Publish(&address->re, value.re, nearby);
    Publish(&address->im, value.im, nearby);
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    if (IsPending(value)) value = NotANumber<T>();
    Bits bits;
    memcpy(&bits, &value, sizeof(T));
    if (nearby) {
      __nv_atomic_store_n(reinterpret_cast<Bits*>(address), bits, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);
    } else {
      __nv_atomic_store_n(reinterpret_cast<Bits*>(address), bits, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    }
  }
}

}  // namespace linalg::cuda
