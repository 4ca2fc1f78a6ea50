// Between the interleaved values of a tile, and memory in which items follow one another.
#pragma once

#include "core/cpu/fusion/tile.h"

namespace linalg::cpu {

// `to` is dense.
TileStep LoadStep(const fusion::Access& from, const TileArray& to);
// `from` is dense, and `to` is a node's output.
TileStep StoreStep(const TileArray& from, const fusion::Access& to, int64_t group_items);

// to[j * to_pitch + i] = from[i * from_pitch + j], for each row i and column j. `by_rows` reads `from` in order;
// otherwise `to` is written in order.
void CopyTransposed(DType dtype, const std::byte* from, int64_t from_pitch, std::byte* to, int64_t to_pitch,
                    int64_t rows, int64_t columns, bool by_rows = true);

}  // namespace linalg::cpu
