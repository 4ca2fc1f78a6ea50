#include "core/cpu/fusion/tile_transfer.h"

#include "core/algorithms/array/indices.h"
#include "core/cpu/array/blocks.h"
#include "core/cpu/array/transposition.h"

namespace linalg::cpu {
namespace {

// Rows at a time, so that their lines stay in the cache while each is read to its end.
constexpr int64_t kStrip = 16;

// For items that are not evenly spaced. `to` gets the strides that it would have if it held every item.
TileStep GatherStep(const fusion::Access& from, const TileArray& to) {
  Dims shape = from.core.shape;
  Dims from_strides = from.core.strides;
  Dims to_strides(to.view.strides.begin(), to.view.strides.end() - 1);
  int64_t items = 1;
  for (auto axis = from.items.rbegin(); axis != from.items.rend(); items *= axis++->size) {
    shape.insert(shape.begin(), axis->size);
    from_strides.insert(from_strides.begin(), axis->stride);
    to_strides.insert(to_strides.begin(), items);
  }
  const DType dtype = from.core.dtype;
  const LoopNest nest(
      std::array{StridedArray{nullptr, dtype, shape, from_strides}, StridedArray{nullptr, dtype, shape, to_strides}});
  return [=, count = from.core.count(), width = SizeOf(dtype)](const Tile& tile) {
    Copy({tile.buffers[from.buffer] + from.core.offset * width, to.In(tile) - tile.first * width, dtype, dtype, nest},
         {tile.first * count, (tile.first + to.view.shape.back()) * count});
    return absl::OkStatus();
  };
}

}  // namespace

void CopyTransposed(DType dtype, const std::byte* from, int64_t from_pitch, std::byte* to, int64_t to_pitch,
                    int64_t rows, int64_t columns) {
  arrays::WithWord(dtype, [&]<class Word>() {
    const auto* const source = reinterpret_cast<const Word*>(from);
    auto* const target = reinterpret_cast<Word*>(to);
    if (rows == 1 && to_pitch == 1) return static_cast<void>(std::copy_n(source, columns, target));
    ForEachPart({0, rows}, kStrip, [&](Interval strip) {
      if constexpr (sizeof(Word) == 4 || sizeof(Word) == 8) {
        using Real = std::conditional_t<sizeof(Word) == 4, float, double>;
        const Matrix<const Real> part{reinterpret_cast<const Real*>(source + strip.begin * from_pitch), strip.size(),
                                      columns, from_pitch, 1};
        CopyRowsToColumns(part, reinterpret_cast<Real*>(target + strip.begin), to_pitch);
      } else {
        for (int64_t j = 0; j < columns; ++j) {
          for (int64_t i = strip.begin; i < strip.end; ++i) target[j * to_pitch + i] = source[i * from_pitch + j];
        }
      }
    });
  });
}

TileStep LoadStep(const fusion::Access& from, const TileArray& to) {
  if (from.items.size() > 1 || !from.core.IsDense(Layout::kRowMajor)) return GatherStep(from, to);
  return [=, count = from.core.count(), items = to.view.shape.back()](const Tile& tile) {
    const DType dtype = from.core.dtype;
    const int64_t stride = from.items[0].stride;
    CopyTransposed(dtype, tile.buffers[from.buffer] + (from.core.offset + tile.first * stride) * SizeOf(dtype), stride,
                   to.In(tile), items, items, count);
    return absl::OkStatus();
  };
}

TileStep StoreStep(const TileArray& from, const fusion::Access& to, int64_t group_items) {
  const int64_t inner = to.items[0].stride;
  return [=, outer = to.core.count() / inner, items = from.view.shape.back()](const Tile& tile) {
    const int64_t bytes = inner * SizeOf(to.core.dtype);
    for (int64_t i = 0; i < outer; ++i) {
      CopyTransposed(to.core.dtype, from.In(tile) + i * items * bytes, items,
                     tile.buffers[to.buffer] + (i * group_items + tile.first) * bytes, inner, inner, items);
    }
    return absl::OkStatus();
  };
}

}  // namespace linalg::cpu
