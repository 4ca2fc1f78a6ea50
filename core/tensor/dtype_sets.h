// The families of types that the array API standard speaks of, and its promotion. Also included by .cu files.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "core/tensor/dtype.h"

namespace linalg {

template <size_t kFirst, size_t kSecond>
constexpr auto Joined(const std::array<DType, kFirst>& first, const std::array<DType, kSecond>& second) {
  std::array<DType, kFirst + kSecond> both{};
  std::copy(second.begin(), second.end(), std::copy(first.begin(), first.end(), both.begin()));
  return both;
}

inline constexpr std::array kBoolDTypes = {DType::kBool};
inline constexpr std::array kSignedDTypes = {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
inline constexpr std::array kUnsignedDTypes = {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64};
inline constexpr std::array kFullRealDTypes = {DType::kFloat32, DType::kFloat64};
inline constexpr std::array kComplexDTypes = {DType::kComplex64, DType::kComplex128};
inline constexpr auto kIntegerDTypes = Joined(kSignedDTypes, kUnsignedDTypes);
inline constexpr auto kBitwiseDTypes = Joined(kBoolDTypes, kIntegerDTypes);
inline constexpr auto kRealFloatingDTypes = Joined(kFullRealDTypes, std::array{DType::kFloat16, DType::kBfloat16});
inline constexpr auto kFloatingDTypes = Joined(kRealFloatingDTypes, kComplexDTypes);
inline constexpr auto kRealDTypes = Joined(kIntegerDTypes, kRealFloatingDTypes);
inline constexpr auto kNumericDTypes = Joined(kIntegerDTypes, kFloatingDTypes);
inline constexpr auto kOrderedDTypes = Joined(kBoolDTypes, kRealDTypes);

constexpr bool Contains(std::span<const DType> dtypes, DType dtype) {
  return std::find(dtypes.begin(), dtypes.end(), dtype) != dtypes.end();
}

// The type of a sum or a product of many.
constexpr DType SumDTypeOf(DType dtype) {
  if (!IsInteger(dtype)) return dtype;
  return Contains(kUnsignedDTypes, dtype) ? DType::kUint64 : DType::kInt64;
}

// The widest type of the same kind.
constexpr DType WidestDTypeOf(DType dtype) {
  if (IsInteger(dtype)) return SumDTypeOf(dtype);
  return IsComplex(dtype) ? DType::kComplex128 : DType::kFloat64;
}

// The standard's rules, and NumPy's where it has none. Nothing for uint64 with a signed type, since no type holds both.
std::optional<DType> Promote(DType a, DType b);

}  // namespace linalg
