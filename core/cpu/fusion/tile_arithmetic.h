#pragma once

#include "core/cpu/fusion/tile.h"

namespace linalg::cpu {

// The commonest functions of two real operands, which have the stride 0 or 1 along the items. Unlike the functions' own
// kernels, it copies no operand that is broadcast. Null for any other function or type.
TileStep ArithmeticStep(std::string_view function, const std::vector<TileArray>& operands, const TileArray& result);

}  // namespace linalg::cpu
