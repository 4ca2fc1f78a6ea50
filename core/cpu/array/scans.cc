// cumulative_sum and cumulative_prod.
#include "core/algorithms/array/reducers.h"
#include "core/cpu/array/blocks.h"
#include "core/cpu/kernels.h"
#include "core/ops/array/reductions.h"
#include "core/tensor/shape.h"

namespace linalg::cpu {
namespace {

// Elements that follow one another in an array seen as (outer, length, inner), from this place along its middle axis.
struct ScannedTile {
  int64_t position;
  int64_t length;
  int64_t rows;
  int64_t columns;
};

// There is a state for each column.
using ScanLoop = void(std::byte* states, const std::byte* x, std::byte* y, ScannedTile tile);

template <class Reducer, class T>
[[gnu::flatten]] void ScanTile(std::byte* __restrict raw_states, const std::byte* __restrict raw_x,
                               std::byte* __restrict raw_y, ScannedTile tile) {
  auto* const states = reinterpret_cast<typename Reducer::State*>(raw_states);
  const auto* x = reinterpret_cast<const T*>(raw_x);
  auto* y = reinterpret_cast<typename Reducer::Result*>(raw_y);
  const auto step = [&](typename Reducer::State& state, int64_t i) {
    Reducer::Add(state, x[i], T(), 0);
    y[i] = Reducer::Finish(state, {});
  };
  for (int64_t row = 0; row < tile.rows; tile.position = 0) {
    const int64_t end = std::min(tile.rows, row + tile.length - tile.position);
    if (tile.columns == 1) {
      auto state = tile.position == 0 ? Reducer::Start() : states[0];
      for (; row < end; ++row) step(state, row);
      states[0] = state;
      continue;
    }
    if (tile.position == 0) std::fill_n(states, tile.columns, Reducer::Start());
    for (; row < end; ++row) {
      for (int64_t i = 0; i < tile.columns; ++i) step(states[i], row * tile.columns + i);
    }
  }
}

void Scan(ScanLoop* loop, Team& team, const KernelCall& call) {
  const StridedArray& x = call.arrays[0];
  const StridedArray& y = call.arrays[1];
  const int axis = AxisOf(*call.attributes, x.rank());
  const LoopNest nest({&x, 1});
  const int64_t length = x.shape[axis];
  const int64_t inner = ElementCount(x.shape.subspan(axis + 1));
  const int64_t block = BlockLength(WidestDTypeOf(x.dtype));
  const int64_t width = std::min(inner, block);
  const int64_t across = CeilDiv(inner, width);
  const int64_t outer = nest.count / length / inner;
  team.Split(outer * across, 1, 2 * kElementCost * length * width, [&](Interval pieces, Team& member) {
    BlockReader reader(x, nest, 0, ComputedDType(x.dtype));
    BlockWriter writer(y, ComputedDType(y.dtype));
    Block states;
    const auto scan = [&](Interval rows, Interval columns) {
      ForEachPart(rows, across == 1 ? block / inner : 1, [&](Interval part) {
        const int64_t begin = part.begin * inner + columns.begin;
        const Interval range{begin, begin + part.size() * columns.size()};
        if (!member.Proceed(2 * kElementCost * range.size())) return;
        const ScannedTile tile{part.begin % length, length, part.size(), columns.size()};
        writer.Write(range, [&](std::byte* out) { loop(states.bytes.data(), reader.Read(range), out, tile); });
      });
    };
    if (across == 1) return scan({pieces.begin * length, pieces.end * length}, {0, inner});
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      const int64_t top = piece / across * length;
      const int64_t left = piece % across * width;
      scan({top, top + length}, {left, std::min(left + width, inner)});
    }
  });
}

template <template <class> class Reducer, class T>
void Run(Team& team, const KernelCall& call) {
  Scan(ScanTile<Reducer<T>, T>, team, call);
}

#define LINALG_ROW(name, Reducer, dtypes) \
  const Registration<dtypes> k##Reducer(name, []<class T>() { return Run<arrays::Reducer, Wide<T>>; });
LINALG_SCANS(LINALG_ROW)
#undef LINALG_ROW

}  // namespace
}  // namespace linalg::cpu
