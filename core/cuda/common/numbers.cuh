#pragma once

#include "core/algorithms/number.h"
#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

// Calls f<T>() with the type that core/algorithms/ has for `dtype`.
template <class F>
cudaError_t WithNumber(DType dtype, F f) {
  return WithDeviceScalar(dtype, [&]<class T>() {
    return f.template operator()<std::conditional_t<kIsComplex<T>, algorithms::Complex<RealOf<T>>, T>>();
  });
}

}  // namespace linalg::cuda
