#pragma once

#include "core/cpu/fusion/tile.h"

namespace linalg::cpu {

// alpha a b + beta c, for real items, of which there is at least a vector. The operands have the axes (batch..., m, n,
// k, items), with the stride 0 or 1 along the last, and the result is dense.
TileStep ProductStep(std::vector<TileArray> operands, TileArray result, double alpha, double beta);

}  // namespace linalg::cpu
