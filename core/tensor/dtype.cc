#include "core/tensor/dtype.h"

namespace linalg {

int64_t SizeOf(DType dtype) {
  return WithScalar(dtype, []<class T>() { return int64_t{sizeof(T)}; });
}

std::string_view NameOf(DType dtype) {
  constexpr std::array<std::string_view, kAllDTypes.size()> kNames = {
      "float32", "float64", "complex64", "complex128", "float16", "bfloat16", "int32", "int64",
      "bool",    "int8",    "int16",     "uint8",      "uint16",  "uint32",   "uint64"};
  return kNames.at(static_cast<size_t>(dtype) - 1);
}

}  // namespace linalg
