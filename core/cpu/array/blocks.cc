#include "core/cpu/array/blocks.h"

#include <optional>

#include "core/algorithms/array/indices.h"

namespace linalg::cpu {
namespace {

// Below this, a loop costs more to start than to run.
constexpr int64_t kShortRow = 8;

struct Steps {
  int64_t down;
  int64_t across;
};

// Unrolled for the compiler's sake, which would otherwise make vector loops that a short row never reaches.
template <class Word>
void CopyStrided(const Word* __restrict from, int64_t from_step, Word* __restrict to, int64_t to_step, int64_t count) {
  for (; count >= 4; count -= 4, from += 4 * from_step, to += 4 * to_step) {
    for (int64_t i = 0; i < 4; ++i) to[i * to_step] = from[i * from_step];
  }
  for (int64_t i = 0; i < count && i < 3; ++i) to[i * to_step] = from[i * from_step];
}

// In whole groups, of which the last overlaps the one before.
template <class Word>
void FillRow(Word* to, Word value, int64_t count) {
  if (count > 8 * kShortRow) return static_cast<void>(std::fill_n(to, count, value));
  std::array<Word, kShortRow> group;
  group.fill(value);
  for (int64_t at = 0; at + kShortRow < count; at += kShortRow) std::memcpy(to + at, group.data(), sizeof(group));
  std::memcpy(to + count - kShortRow, group.data(), sizeof(group));
}

template <class Word>
void CopyRectangle(const Word* from, Steps reads, Word* to, Steps writes, int64_t rows, int64_t columns) {
  const bool is_transposed = reads.down != 0 && std::abs(reads.down) < std::abs(reads.across);
  if (columns < kShortRow || (is_transposed && rows >= kShortRow)) {
    // Down the columns, in strips that stay in the cache.
    const int64_t height = columns < kShortRow ? 256 : kShortRow * 2;
    return ForEachPart({0, rows}, height, [&](Interval strip) {
      for (int64_t j = 0; j < columns; ++j) {
        CopyStrided(from + strip.begin * reads.down + j * reads.across, reads.down,
                    to + strip.begin * writes.down + j * writes.across, writes.down, strip.size());
      }
    });
  }
  for (int64_t i = 0; i < rows; ++i) {
    const Word* const source = from + i * reads.down;
    Word* const destination = to + i * writes.down;
    if (writes.across == 1 && reads.across == 1) {
      CopyRow(destination, source, columns * sizeof(Word));
    } else if (writes.across == 1 && reads.across == 0) {
      FillRow(destination, *source, columns);
    } else if (writes.across == 1 && reads.across == -1) {
      std::reverse_copy(source - columns + 1, source + 1, destination);
    } else if (writes.across == 1 && reads.across == 2) {
      for (int64_t j = 0; j < columns; ++j) destination[j] = source[2 * j];  // A known stride makes vector loads.
    } else {
      CopyStrided(source, reads.across, destination, writes.across, columns);
    }
  }
}

// `reads` and `writes` are the numbers of the arrays' strides. One without is contiguous from the start of `range`.
void CopyElements(DType dtype, const LoopNest& nest, Interval range, const std::byte* from, std::optional<int> reads,
                  std::byte* to, std::optional<int> writes) {
  arrays::WithWord(dtype, [&]<class Word>() {
    int64_t done = 0;
    ForEachRectangle(nest, range, [&](const LoopNest::Strides& offsets, int64_t rows, int64_t columns) {
      const auto start = [&](std::optional<int> k) { return k ? offsets[*k] : done; };
      const auto steps = [&](std::optional<int> k) {
        return k ? Steps{nest.axes[1].strides[*k], nest.axes[0].strides[*k]} : Steps{columns, 1};
      };
      CopyRectangle(reinterpret_cast<const Word*>(from) + start(reads), steps(reads),
                    reinterpret_cast<Word*>(to) + start(writes), steps(writes), rows, columns);
      done += rows * columns;
    });
  });
}

}  // namespace

BlockReader::BlockReader(const StridedArray& array, const LoopNest& nest, int strides, DType read_as)
    : data_(array.data),
      dtype_(array.dtype),
      width_(SizeOf(dtype_)),
      nest_(nest.Of(strides)),
      cast_(CastLoopFor(dtype_, read_as)),
      period_(std::max<int64_t>(nest_.count, 1)) {
  if (const LoopNest::Axis& outermost = nest_.axes[std::max(nest_.rank - 1, 0)]; outermost.strides[0] == 0) {
    period_ /= std::max<int64_t>(outermost.size, 1);
  }
}

const std::byte* BlockReader::Read(Interval range) {
  if (range.size() <= held_.size() && (range.begin - held_.begin) % period_ == 0) return last_;
  held_ = range;
  last_ = Gather(range);
  if (cast_ == nullptr) return last_;
  cast_(last_, converted_.bytes.data(), range.size());
  return last_ = converted_.bytes.data();
}

const std::byte* BlockReader::Gather(Interval range) {
  const LoopNest::Axis& row = nest_.axes[0];
  if (row.strides[0] == 1 && nest_.rank == 1) return data_ + range.begin * width_;
  if (row.strides[0] == 1 && range.begin % row.size + range.size() <= row.size) {
    ForEachRectangle(nest_, range,
                     [&](const auto& offsets, auto... /*sizes*/) { last_ = data_ + offsets[0] * width_; });
    return last_;
  }
  CopyElements(dtype_, nest_, range, data_, 0, gathered_.bytes.data(), std::nullopt);
  return gathered_.bytes.data();
}

void Copy(const ArrayCopy& copy, Interval range) {
  const LoopNest& nest = copy.nest;
  if (copy.from_dtype == copy.to_dtype) return CopyElements(copy.to_dtype, nest, range, copy.from, 0, copy.to, 1);
  BlockReader reader({copy.from, copy.from_dtype}, nest, 0, copy.from_dtype);
  CastLoop* const cast = CastLoopFor(copy.from_dtype, copy.to_dtype);
  const LoopNest writes = nest.Of(1);
  const bool is_dense = writes.rank == 1 && writes.axes[0].strides[0] == 1;
  Block block;
  ForEachPart(range, std::min(BlockLength(copy.from_dtype), BlockLength(copy.to_dtype)), [&](Interval part) {
    cast(reader.Read(part), is_dense ? copy.to + part.begin * SizeOf(copy.to_dtype) : block.bytes.data(), part.size());
    if (!is_dense) CopyElements(copy.to_dtype, writes, part, block.bytes.data(), std::nullopt, copy.to, 0);
  });
}

void Copy(Team& team, const ArrayCopy& copy) {
  if (copy.from == copy.to) return;
  // A transposition needs tasks of several whole rows.
  const int64_t row = copy.nest.axes[0].size;
  const int64_t grain = copy.nest.rank > 1 && row <= kBlockElements * 4 ? row * kShortRow * 2 : 1;
  team.Split(copy.nest.count, grain, 2 * kElementCost, [&](Interval range, Team& /*member*/) { Copy(copy, range); });
}

}  // namespace linalg::cpu
