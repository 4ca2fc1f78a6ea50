// Our dtypes as NVIDIA's libraries name them.
#pragma once

#include <cuComplex.h>
#include <library_types.h>

#include <cstdlib>
#include <tuple>

#include "core/tensor/dtype.h"

namespace linalg::cuda {

inline cudaDataType DataType(DType dtype) {
  if (IsInteger(dtype)) std::abort();  // No product takes one.
  if (dtype == DType::kFloat16) return CUDA_R_16F;
  if (dtype == DType::kBfloat16) return CUDA_R_16BF;
  if (IsComplex(dtype)) return dtype == DType::kComplex64 ? CUDA_C_32F : CUDA_C_64F;
  return dtype == DType::kFloat32 ? CUDA_R_32F : CUDA_R_64F;
}

// Calls f.operator()<T>(routine) with the vendor's element type for `dtype`, and the S, D, C or Z routine.
template <class Routines, class F>
auto WithRoutine(DType dtype, const Routines& routines, F f) {
  if (dtype == DType::kFloat32) return f.template operator()<float>(std::get<0>(routines));
  if (dtype == DType::kFloat64) return f.template operator()<double>(std::get<1>(routines));
  if (dtype == DType::kComplex64) return f.template operator()<cuComplex>(std::get<2>(routines));
  return f.template operator()<cuDoubleComplex>(std::get<3>(routines));
}

}  // namespace linalg::cuda
