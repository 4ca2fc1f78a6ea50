#include "core/cpu/fusion/tile_transfer.h"

#include "core/algorithms/array/indices.h"
#include "core/cpu/array/blocks.h"
#include "core/cpu/array/transposition.h"

namespace linalg::cpu {
namespace {

// Of elements of 4 or 8 bytes, and at least a vector's rows and a square's columns. The last of each may overlap the
// one before.
template <class R>
void TransposeInVectors(const R* from, int64_t from_pitch, R* to, int64_t to_pitch, int64_t rows, int64_t columns,
                        bool by_rows) {
  const VectorTag<R> tag;
  const auto move = [&](int64_t top, int64_t left) {
    std::array<const R*, kLanes<R>> lines;
    for (int64_t i = 0; i < kLanes<R>; ++i) lines[i] = from + (top + i) * from_pitch;
    std::array<Vector<R>, kSquare<R>> vectors;
    for (int64_t i = 0; i < kSquare<R>; ++i) vectors[i] = LoadTasks(tag, lines.data() + i, left);
    TransposeSquares(tag, vectors);
    for (int64_t j = 0; j < kSquare<R>; ++j) hn::StoreU(vectors[j], tag, to + (left + j) * to_pitch + top);
  };
  const int64_t down = CeilDiv(rows, kLanes<R>);
  const int64_t across = CeilDiv(columns, kSquare<R>);
  for (int64_t outer = 0; outer < (by_rows ? down : across); ++outer) {
    for (int64_t inner = 0; inner < (by_rows ? across : down); ++inner) {
      move(std::min((by_rows ? outer : inner) * kLanes<R>, rows - kLanes<R>),
           std::min((by_rows ? inner : outer) * kSquare<R>, columns - kSquare<R>));
    }
  }
}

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
                    int64_t rows, int64_t columns, bool by_rows) {
  arrays::WithWord(dtype, [&]<class Word>() {
    const auto* const source = reinterpret_cast<const Word*>(from);
    auto* const target = reinterpret_cast<Word*>(to);
    if (rows == 1 && to_pitch == 1) return static_cast<void>(std::copy_n(source, columns, target));
    using Real = std::conditional_t<sizeof(Word) == 4, float, double>;
    if (sizeof(Word) == sizeof(Real) && rows >= kLanes<Real> && columns >= kSquare<Real>) {
      return TransposeInVectors(reinterpret_cast<const Real*>(from), from_pitch, reinterpret_cast<Real*>(to), to_pitch,
                                rows, columns, by_rows);
    }
    for (int64_t outer = 0; outer < std::min(rows, columns); ++outer) {
      if (rows < columns) {
        for (int64_t j = 0; j < columns; ++j) target[j * to_pitch + outer] = source[outer * from_pitch + j];
      } else {
        for (int64_t i = 0; i < rows; ++i) target[outer * to_pitch + i] = source[i * from_pitch + outer];
      }
    }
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
                     tile.buffers[to.buffer] + (i * group_items + tile.first) * bytes, inner, inner, items,
                     /*by_rows=*/false);
    }
    return absl::OkStatus();
  };
}

}  // namespace linalg::cpu
