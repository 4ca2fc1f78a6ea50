// The steps that dense factorizations are made of, compiled once for all of them.
#pragma once

#include "core/cpu/matrix.h"
#include "core/cpu/team.h"
#include "core/ops/attributes.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types. What is written has contiguous rows or columns.
template <class T>
struct Blas {
  static void Copy(Team& team, Matrix<const T> from, Matrix<T> to);
  static void Fill(Team& team, Matrix<T> to, T value);

  // c -= a b.
  static void SubtractProduct(Team& team, Matrix<const T> a, Matrix<const T> b, Matrix<T> c);

  // x = inverse(t) x, reading only that triangle of t.
  static void SolveTriangle(Team& team, Triangle triangle, Diagonal diagonal, Matrix<const T> t, Matrix<T> x);

  static bool IsFinite(Team& team, Matrix<const T> a);
  // Of a triangle without its diagonal.
  static bool IsFiniteOffDiagonal(Team& team, Triangle triangle, Matrix<const T> t);
};

}  // namespace linalg::cpu
