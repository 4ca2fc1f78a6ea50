#pragma once

#include <span>

#include "client/load/recipes.h"

namespace linalgd::load {

std::span<const Recipe> SparseRecipes();

// Prepares a sparse matrix that is Hermitian and positive definite.
void MakeDefinite(Matrices operands, Random& random);

}  // namespace linalgd::load
