#pragma once

#include <type_traits>

#include "core/algorithms/number.h"
#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

// Calls body<T>() with the type that the shared algorithms have for `dtype`.
template <class Body>
cudaError_t WithBandNumber(DType dtype, const Body& body) {
  return WithDeviceScalar(dtype, [&]<class T>() {
    return body.template operator()<std::conditional_t<kIsComplex<T>, algorithms::Complex<RealOf<T>>, T>>();
  });
}

}  // namespace linalg::cuda
