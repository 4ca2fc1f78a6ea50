// Element types. Also included by .cu files, so this header stays free of libraries.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/tensor/half.h"

namespace linalg {

// Numbered as linalg.v1.Dtype.
enum class DType {
  kFloat32 = 1,
  kFloat64,
  kComplex64,
  kComplex128,
  kFloat16,
  kBfloat16,
  kInt32,
  kInt64,
  kBool,
  kInt8,
  kInt16,
  kUint8,
  kUint16,
  kUint32,
  kUint64
};

inline constexpr std::array kFullPrecisionDTypes = {DType::kFloat32, DType::kFloat64, DType::kComplex64,
                                                    DType::kComplex128};
inline constexpr std::array kProductDTypes = {DType::kFloat32,    DType::kFloat64, DType::kComplex64,
                                              DType::kComplex128, DType::kFloat16, DType::kBfloat16};
inline constexpr std::array kAllDTypes = {DType::kFloat32, DType::kFloat64,  DType::kComplex64, DType::kComplex128,
                                          DType::kFloat16, DType::kBfloat16, DType::kInt32,     DType::kInt64,
                                          DType::kBool,    DType::kInt8,     DType::kInt16,     DType::kUint8,
                                          DType::kUint16,  DType::kUint32,   DType::kUint64};

// Calls f.template operator()<T>() with the C++ type of `dtype`. A caller's bool is any byte, and true unless it is 0,
// so read it as a Loaded<T>.
template <class F>
constexpr decltype(auto) WithScalar(DType dtype, F&& f) {
  switch (dtype) {
    case DType::kFloat32:
      return f.template operator()<float>();
    case DType::kFloat64:
      return f.template operator()<double>();
    case DType::kComplex64:
      return f.template operator()<std::complex<float>>();
    case DType::kComplex128:
      return f.template operator()<std::complex<double>>();
    case DType::kFloat16:
      return f.template operator()<Float16>();
    case DType::kBfloat16:
      return f.template operator()<Bfloat16>();
    case DType::kInt32:
      return f.template operator()<int32_t>();
    case DType::kInt64:
      return f.template operator()<int64_t>();
    case DType::kBool:
      return f.template operator()<bool>();
    case DType::kInt8:
      return f.template operator()<int8_t>();
    case DType::kInt16:
      return f.template operator()<int16_t>();
    case DType::kUint8:
      return f.template operator()<uint8_t>();
    case DType::kUint16:
      return f.template operator()<uint16_t>();
    case DType::kUint32:
      return f.template operator()<uint32_t>();
    case DType::kUint64:
      return f.template operator()<uint64_t>();
  }
  std::abort();  // Decoding has already refused unknown wire values.
}

template <class T>
using Loaded = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class T>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kFloat64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::kComplex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::kComplex128;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return DType::kFloat16;
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return DType::kBfloat16;
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return DType::kInt32;
  } else if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return DType::kInt8;
  } else if constexpr (std::is_same_v<T, int16_t>) {
    return DType::kInt16;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return DType::kUint8;
  } else if constexpr (std::is_same_v<T, uint16_t>) {
    return DType::kUint16;
  } else if constexpr (std::is_same_v<T, uint32_t>) {
    return DType::kUint32;
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return DType::kUint64;
  } else {
    static_assert(std::is_same_v<T, int64_t>, "linalgd has no dtype for this element type");
    return DType::kInt64;
  }
}

constexpr bool IsComplex(DType dtype) { return dtype == DType::kComplex64 || dtype == DType::kComplex128; }
constexpr bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBfloat16; }
// As for std::is_integral, bool is one.
constexpr bool IsInteger(DType dtype) { return dtype >= DType::kInt32; }

struct IntegerRangeOf {
  template <class T>
  constexpr std::pair<int64_t, uint64_t> operator()() const {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    } else {
      return {};
    }
  }
};

// Whether astype allows it: a conversion may round, but not drop imaginary parts or leave an integer type's range.
constexpr bool CanConvert(DType from, DType to) {
  if (!IsInteger(to)) return IsComplex(to) || !IsComplex(from);
  const auto held = WithScalar(from, IntegerRangeOf());
  const auto room = WithScalar(to, IntegerRangeOf());
  return IsInteger(from) && room.first <= held.first && held.second <= room.second;
}

// The type of one part.
constexpr DType RealDTypeOf(DType dtype) {
  if (!IsComplex(dtype)) return dtype;
  return dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

// A real T takes the real part.
template <class T>
T ScalarAs(std::complex<double> value) {
  if constexpr (IsComplex(DTypeOf<T>())) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

// Bytes per element.
int64_t SizeOf(DType dtype);

// NumPy's name, such as "float64".
std::string_view NameOf(DType dtype);

}  // namespace linalg
