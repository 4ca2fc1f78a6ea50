#pragma once

#include "core/algorithms/number.h"
#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

// The type that core/algorithms/ has for a device's scalar.
template <class T>
using NumberFor = std::conditional_t<kIsComplex<T>, algorithms::Complex<RealOf<T>>, T>;

// Calls f<T>() with that type for `dtype`.
template <class F>
cudaError_t WithNumber(DType dtype, F f) {
  return WithDeviceScalar(dtype, [&]<class T>() { return f.template operator()<NumberFor<T>>(); });
}

}  // namespace linalg::cuda
