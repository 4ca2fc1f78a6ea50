#pragma once

#include <span>

#include "client/load/recipes.h"

namespace linalgd::load {

// Of dense systems, Cholesky, inverses and least squares.
std::span<const Recipe> SolverRecipes();

// Gives each column one dominant entry, in a row of its own. Elimination then exchanges rows as it does in a plain
// random matrix, but no item in a billion is singular.
void HidePivots(Matrices operands, Random& random);

}  // namespace linalgd::load
