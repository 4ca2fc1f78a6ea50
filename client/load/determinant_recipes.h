#pragma once

#include <span>

#include "client/load/recipes.h"

namespace linalgd::load {

std::span<const Recipe> DeterminantRecipes();

}  // namespace linalgd::load
