// The reductions of arrays.
#include <cstring>
#include <optional>

#include "core/cpu/array/blocks.h"
#include "core/cpu/array/reducer_loops.h"
#include "core/cpu/kernels.h"
#include "core/tensor/error.h"

namespace linalg::cpu {
namespace {

constexpr int64_t kShortestRow = 32;        // Fewer elements of each result are reduced side by side.
constexpr int64_t kLongestRun = 128;        // Rows or blocks that go into a state one after another.
constexpr int64_t kFewestTasks = 128;       // If there are fewer pieces, they are cut along what is reduced.
constexpr int64_t kShortestTask = 1 << 16;  // In elements.

// A reduction seen as (outer, length, inner), of which the middle axis is reduced. A piece is the results that are
// computed together: some rows if inner is 1, and otherwise some columns at one outer index.
struct Pieces {
  Pieces(const ReducerLoops& loops, const KernelCall& call) {
    const Reduction reduction(call.operation, call.arrays, *call.attributes);
    const LoopNest& kept = reduction.kept;
    finishing = reduction.finishing;
    length = reduction.reduced.count;
    results = kept.count;
    const int64_t reduced_stride = std::abs(reduction.reduced.axes[0].strides[0]);
    int axis = 0;
    for (; axis < kept.rank; ++axis) {
      if (length >= kShortestRow && std::abs(kept.axes[axis].strides[0]) >= reduced_stride) break;
      nest.Enclose(kept.axes[axis]);
    }
    inner = nest.count;
    nest.Enclose(reduction.reduced);
    nest.Enclose(kept, axis);

    block = BlockLength(call.arrays[0].dtype);
    const int64_t most = std::min(kArrayBlockBytes / loops.state_bytes, BlockLength(loops.result_dtype));
    // Columns whose elements lie together are read from the same lines again and again, so fewer go at once.
    const int64_t most_columns = length < kShortestRow ? most / 4 : most;
    width = inner > 1 ? std::min({inner, most_columns, block})
                      : std::clamp<int64_t>(block / std::max<int64_t>(length, 1), 1, most);
    count = inner > 1 ? results / inner * CeilDiv(inner, width) : CeilDiv(results, width);
    cuts = std::clamp<int64_t>(std::min(length * width / kShortestTask, length / kShortestRow), 1,
                               CeilDiv(kFewestTasks, count));
  }

  Interval ResultsOf(int64_t piece) const {
    if (inner == 1) return {piece * width, std::min((piece + 1) * width, results)};
    const int64_t across = CeilDiv(inner, width);
    const int64_t begin = piece / across * inner;
    return {begin + piece % across * width, begin + std::min((piece % across + 1) * width, inner)};
  }

  Interval Cut(int64_t cut) const { return {length * cut / cuts, length * (cut + 1) / cuts}; }

  LoopNest nest;
  Finishing finishing;
  int64_t results;
  int64_t length;
  int64_t inner;
  int64_t block;
  int64_t width;  // Of a piece.
  int64_t count;
  int64_t cuts;  // Of each piece. They depend on sizes alone, so the result does not depend on the threads.
};

class Folder {
 public:
  Folder(const ReducerLoops& loops, const Pieces& pieces, std::span<const StridedArray> arrays, Team& team)
      : loops_(loops), pieces_(pieces), team_(team), x_(arrays[0], pieces.nest, 0, ComputedDType(arrays[0].dtype)) {
    if (arrays.size() > 2) y_.emplace(arrays[1], pieces.nest, 1, ComputedDType(arrays[1].dtype));
  }

  // Gives these results the states of their elements in `range`. By halves, so that rounding errors grow slowly.
  void Fold(Interval results, Interval range, std::byte* states) {
    if (range.size() > kLongestRun * (pieces_.inner > 1 ? 1 : pieces_.block)) return FoldHalves(results, range, states);
    loops_.start(states, results.size());
    if (range.size() == 0 || !team_.Proceed(kElementCost * range.size() * results.size())) return;
    const int64_t inner = pieces_.inner;
    const int64_t start = results.begin / inner * pieces_.length * inner + results.begin % inner;
    if (inner == 1) {
      // Several rows are whole, and so follow one another.
      ForEachPart(range, pieces_.block, [&](Interval part) {
        loops_.add_rows(states, Tile(start + part.begin, results.size(), part.size(), part.begin));
      });
    } else {
      ForEachPart(range, results.size() == inner ? pieces_.block / inner : 1, [&](Interval part) {
        const int64_t next = start + (part.begin + 2) * inner;
        if (results.size() < inner) x_.Prefetch({next, next + results.size()});
        loops_.add_columns(states, Tile(start + part.begin * inner, part.size(), results.size(), part.begin));
      });
    }
  }

 private:
  [[gnu::noinline]] void FoldHalves(Interval results, Interval range, std::byte* states) {
    const int64_t middle = range.begin + range.size() / 2 / kShortestRow * kShortestRow;
    Fold(results, {range.begin, middle}, states);
    if (!team_.Proceed(0)) return;
    Block later;
    Fold(results, {middle, range.end}, later.bytes.data());
    loops_.merge(states, later.bytes.data(), results.size());
  }

  ReducedTile Tile(int64_t start, int64_t rows, int64_t columns, int64_t first_index) {
    const Interval range{start, start + rows * columns};
    const std::byte* x = x_.Read(range);
    return {x, y_ ? y_->Read(range) : x, rows, columns, first_index};
  }

  const ReducerLoops& loops_;
  const Pieces& pieces_;
  Team& team_;
  BlockReader x_;
  std::optional<BlockReader> y_;
};

void Reduce(const ReducerLoops& loops, Team& team, const KernelCall& call) {
  const Pieces pieces(loops, call);
  const auto finish = [&](Interval results, const std::byte* states) {
    BlockWriter(call.arrays.back(), loops.result_dtype).Write(results, [&](std::byte* out) {
      loops.finish(states, results.size(), pieces.finishing, out);
    });
  };
  const auto partial = [&](int64_t cut, Interval results) {
    return call.scratch + (cut * pieces.results + results.begin) * loops.state_bytes;
  };
  const double cost = kElementCost * pieces.width * (1.0 * pieces.length / pieces.cuts + 1);
  team.Split(pieces.count * pieces.cuts, 1, cost, [&](Interval tasks, Team& member) {
    Folder folder(loops, pieces, call.arrays, member);
    Block states;
    for (int64_t task = tasks.begin; task < tasks.end; ++task) {
      const Interval results = pieces.ResultsOf(task % pieces.count);
      const int64_t cut = task / pieces.count;
      folder.Fold(results, pieces.Cut(cut), states.bytes.data());
      if (pieces.cuts > 1) {
        std::memcpy(partial(cut, results), states.bytes.data(), results.size() * loops.state_bytes);
      } else {
        finish(results, states.bytes.data());
      }
    }
  });
  if (pieces.cuts == 1 || !team.Proceed(0)) return;
  for (int64_t piece = 0; piece < pieces.count; ++piece) {
    const Interval results = pieces.ResultsOf(piece);
    for (int64_t cut = 1; cut < pieces.cuts; ++cut)
      loops.merge(partial(0, results), partial(cut, results), results.size());
    finish(results, partial(0, results));
  }
}

int64_t ScratchBytes(const ReducerLoops& loops, const KernelCall& call) {
  const Pieces pieces(loops, call);
  return pieces.cuts == 1 ? 0 : pieces.cuts * pieces.results * loops.state_bytes;
}

template <template <class> class Reducer, class T>
TeamKernel KernelOf() {
  static constexpr ReducerLoops kLoops = LoopsOf<Reducer<T>, T>::Table();
  return {[](Team& team, const KernelCall& call) { Reduce(kLoops, team, call); },
          [](int /*threads*/, const KernelCall& call) { return ScratchBytes(kLoops, call); }};
}

#define LINALG_ROW(name, Reducer, dtypes)                        \
  const Registration<dtypes> LINALG_JOIN(kKernels, __COUNTER__)( \
      name, []<class T>() { return KernelOf<arrays::Reducer, Wide<T>>(); });
LINALG_REDUCTIONS(LINALG_ROW)
#undef LINALG_ROW

}  // namespace
}  // namespace linalg::cpu
