// Calls of BLAS and LAPACK, which take every argument by its address.
#pragma once

#include <concepts>
#include <cstddef>

#include "core/ops/attributes.h"

namespace linalg::bench {

// A routine, whatever its parameters.
using Fortran = void();

inline const void* AddressOf(const void* array) { return array; }
inline const void* AddressOf(const int& size) { return &size; }
const void* AddressOf(std::floating_point auto number) = delete;  // It would pass for a size.

// The lengths of flags come last. No routine here has more than three, and one that has fewer never sees the rest.
void CallFortran(Fortran* routine, const auto&... arguments) {
  using Typed = void(decltype(AddressOf(arguments))..., size_t, size_t, size_t);
  reinterpret_cast<Typed*>(routine)(AddressOf(arguments)..., 1, 1, 1);
}

inline const char* FlagOf(Transpose op) {
  return op == Transpose::kNone ? "N" : op == Transpose::kTranspose ? "T" : "C";
}
inline const char* FlagOf(Triangle triangle) { return triangle == Triangle::kLower ? "L" : "U"; }

}  // namespace linalg::bench
