#pragma once

#include <span>

#include "client/load/recipes.h"

namespace linalgd::load {

std::span<const Recipe> SparseRecipes();

// The `rtol` of every iterative solve.
inline double IterationTolerance(linalg::DType dtype) {
  return RealDTypeOf(dtype) == linalg::DType::kFloat32 ? 1e-5 : 1e-8;
}

// Prepares a sparse matrix that is Hermitian and positive definite.
void MakeDefinite(Matrices operands, Random& random);

}  // namespace linalgd::load
