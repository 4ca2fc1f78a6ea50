// astype. Every type passes through double precision, so that there is a kernel for each result and not for each pair.
// That is exact for integer results, since a 64-bit integer becomes no other integer type.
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

__device__ double ToDoubleForNarrowing(uint64_t value) {
  const double truncated = __ull2double_rz(value);
  return __longlong_as_double(__double_as_longlong(truncated) | (__double2ull_rz(truncated) != value));
}

template <class T>
struct ConvertedElement {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    const Complex<double> value =
        Load(at.t * static_cast<Index>(from.item_stride) + at.i * static_cast<Index>(from.row_stride) +
             at.j * static_cast<Index>(from.col_stride));
    if constexpr (std::is_same_v<T, Float16> || std::is_same_v<T, Bfloat16>) {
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
      case DType::kComplex64:
        return Converted<Complex<double>>(At<Complex<float>>(offset));
      case DType::kComplex128:
        return At<Complex<double>>(offset);
      case DType::kFloat16:
        return {Widen(At<Float16>(offset)), 0};
      case DType::kBfloat16:
        return {Widen(At<Bfloat16>(offset)), 0};
      case DType::kInt32:
        return {static_cast<double>(At<int32_t>(offset)), 0};
      case DType::kBool:
        return {At<uint8_t>(offset) != 0 ? 1.0 : 0.0, 0};
      case DType::kInt8:
        return {static_cast<double>(At<int8_t>(offset)), 0};
      case DType::kInt16:
        return {static_cast<double>(At<int16_t>(offset)), 0};
      case DType::kUint8:
        return {static_cast<double>(At<uint8_t>(offset)), 0};
      case DType::kUint16:
        return {static_cast<double>(At<uint16_t>(offset)), 0};
      case DType::kUint32:
        return {static_cast<double>(At<uint32_t>(offset)), 0};
      case DType::kUint64:
        return FromWide(At<uint64_t>(offset));
      case DType::kInt64:
        break;
    }
    return FromWide(At<int64_t>(offset));
  }

  template <class Integer>
  __device__ static Complex<double> FromWide(Integer value) {
    return {sizeof(RealOf<T>) == 8 ? static_cast<double>(value) : ToDoubleForNarrowing(value), 0};
  }

  MatrixBatch from;
};

}  // namespace

cudaError_t LaunchConvert(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to) {
  if (from.dtype == to.dtype) return LaunchCopy(stream, count, from, to);
  return WithDeviceScalar<kAllDTypes>(
      to.dtype, [&]<class T>() { return MapElements<T>(stream, count, to, {from}, ConvertedElement<T>{from}); });
}

}  // namespace linalg::cuda
