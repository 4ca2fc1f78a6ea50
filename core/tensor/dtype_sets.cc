#include "core/tensor/dtype_sets.h"

namespace linalg {
namespace {

std::optional<DType> PromoteIntegers(DType a, DType b) {
  for (const DType wider : {DType::kInt8, DType::kUint8, DType::kInt16, DType::kUint16, DType::kInt32, DType::kUint32,
                            DType::kInt64, DType::kUint64}) {
    if (CanConvert(a, wider) && CanConvert(b, wider)) return wider;
  }
  return std::nullopt;
}

// Of the smallest real floating type that stands for it.
int64_t FloatingBytes(DType dtype) {
  return IsInteger(dtype) ? std::min<int64_t>(2 * SizeOf(dtype), 8) : SizeOf(RealDTypeOf(dtype));
}

}  // namespace

std::optional<DType> Promote(DType a, DType b) {
  if (a == b) return a;
  if (IsInteger(a) && IsInteger(b)) return PromoteIntegers(a, b);
  const int64_t bytes = std::max(FloatingBytes(a), FloatingBytes(b));
  if (IsComplex(a) || IsComplex(b)) return bytes == 8 ? DType::kComplex128 : DType::kComplex64;
  if (bytes == 2 && IsHalf(a) != IsHalf(b)) return IsHalf(a) ? a : b;
  return bytes == 8 ? DType::kFloat64 : DType::kFloat32;
}

}  // namespace linalg
