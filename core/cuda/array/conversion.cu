// astype. Every type passes through double precision, so that there is a kernel for each result and not for each pair.
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/half.cuh"

namespace linalg::cuda {
namespace {

// Rounded to odd, after which rounding to a narrower type gives what rounding the integer itself would.
__device__ double ToDoubleForNarrowing(int64_t value) {
  const double truncated = __ll2double_rz(value);
  return __longlong_as_double(__double_as_longlong(truncated) | (__double2ll_rz(truncated) != value));
}

template <class T>
struct Converted {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    const Complex<double> value =
        Load(at.t * static_cast<Index>(from.item_stride) + at.i * static_cast<Index>(from.row_stride) +
             at.j * static_cast<Index>(from.col_stride));
    if constexpr (sizeof(T) == 2) {
      T rounded;
      rounded.bits = std::is_same_v<T, Float16> ? __half_as_ushort(__double2half(value.re))
                                                : __bfloat16_as_ushort(__double2bfloat16(value.re));
      return rounded;
    } else {
      return MakeScalar<T>(value.re, value.im);
    }
  }

  template <class Stored>
  __device__ Stored At(int64_t offset) const {
    return static_cast<const Stored*>(from.data)[offset];
  }

  __device__ Complex<double> Load(int64_t offset) const {
    switch (from.dtype) {
      case DType::kFloat32:
        return {At<float>(offset), 0};
      case DType::kFloat64:
        return {At<double>(offset), 0};
      case DType::kComplex64: {
        const auto value = At<Complex<float>>(offset);
        return {value.re, value.im};
      }
      case DType::kComplex128:
        return At<Complex<double>>(offset);
      case DType::kFloat16:
        return {Widen(At<Float16>(offset)), 0};
      case DType::kBfloat16:
        return {Widen(At<Bfloat16>(offset)), 0};
      case DType::kInt32:
        return {static_cast<double>(At<int32_t>(offset)), 0};
      case DType::kInt64:
        break;
    }
    const auto value = At<int64_t>(offset);
    return {sizeof(RealOf<T>) == 8 ? static_cast<double>(value) : ToDoubleForNarrowing(value), 0};
  }

  MatrixBatch from;
};

}  // namespace

cudaError_t LaunchConvert(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to) {
  if (from.dtype == to.dtype) return LaunchCopy(stream, count, from, to);
  return WithDeviceScalar<kAllDTypes>(to.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, to, {from}, Converted<T>{from});
  });
}

}  // namespace linalg::cuda
