// Cholesky of one matrix of any size, with the semantics of core/ops/solvers/cholesky.cc whatever it holds.
#pragma once

#include <cstdint>

#include "core/cpu/kernels.h"
#include "core/cpu/matrix.h"
#include "core/cpu/team.h"
#include "core/ops/solvers/triangles.h"

namespace linalg::cpu {

template <class T>
double CholeskyCost(const MatrixBatch& a) {
  return CholeskyFlops(DTypeOf<T>(), a.rows) + 4 * PassCost(a);
}

// A Hermitian matrix, or its factor, seen so that the stored triangle is the lower one.
template <class T>
Matrix<const T> AsLower(Triangle stored, Matrix<const T> a) {
  return stored == Triangle::kLower ? a : a.Adjoint();
}

// Instantiated for the four full-precision types. What is written has contiguous rows or columns.
template <class T>
struct DenseCholesky {
  // Reads the lower triangle of `a`, and returns `info`. If that is 0, `l` holds L with zeros above it.
  static int32_t Factor(Team& team, Matrix<const T> a, Matrix<T> l);

  // Solves L L^H x = b.
  static void Substitute(Team& team, Matrix<const T> l, Matrix<const T> b, Matrix<T> x);
};

}  // namespace linalg::cpu
