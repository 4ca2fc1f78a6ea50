// Tells GCC that glibc's libmvec has vector forms of these functions, as <math.h> does only under -ffast-math. They
// are within 4 units in the last place, and have C's special values. Elsewhere the loops call the scalar forms.
#pragma once

#include <cmath>

#if defined(__x86_64__) && !defined(__clang__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LINALG_HAS_VECTOR_FORM(name)                                    \
  extern "C" [[gnu::simd("notinbranch")]] double name(double) noexcept; \
  extern "C" [[gnu::simd("notinbranch")]] float name##f(float) noexcept;
#define LINALG_HAS_BINARY_VECTOR_FORM(name)                                     \
  extern "C" [[gnu::simd("notinbranch")]] double name(double, double) noexcept; \
  extern "C" [[gnu::simd("notinbranch")]] float name##f(float, float) noexcept;
// NOLINTEND(bugprone-macro-parentheses)

LINALG_HAS_VECTOR_FORM(acos)
LINALG_HAS_VECTOR_FORM(acosh)
LINALG_HAS_VECTOR_FORM(asin)
LINALG_HAS_VECTOR_FORM(asinh)
LINALG_HAS_VECTOR_FORM(atan)
LINALG_HAS_VECTOR_FORM(atanh)
LINALG_HAS_VECTOR_FORM(cos)
LINALG_HAS_VECTOR_FORM(cosh)
LINALG_HAS_VECTOR_FORM(exp)
LINALG_HAS_VECTOR_FORM(expm1)
LINALG_HAS_VECTOR_FORM(log)
LINALG_HAS_VECTOR_FORM(log10)
LINALG_HAS_VECTOR_FORM(log1p)
LINALG_HAS_VECTOR_FORM(log2)
LINALG_HAS_VECTOR_FORM(sin)
LINALG_HAS_VECTOR_FORM(sinh)
LINALG_HAS_VECTOR_FORM(tan)
LINALG_HAS_VECTOR_FORM(tanh)
LINALG_HAS_BINARY_VECTOR_FORM(atan2)
LINALG_HAS_BINARY_VECTOR_FORM(hypot)
LINALG_HAS_BINARY_VECTOR_FORM(pow)

#endif
