// The operations that make, move and find the elements of arrays.
#include <cstring>
#include <vector>

#include "core/algorithms/array/indices.h"
#include "core/cpu/array/blocks.h"
#include "core/cpu/kernels.h"
#include "core/tensor/dtype_sets.h"
#include "core/tensor/shape.h"

namespace linalg::cpu {
namespace {

using arrays::CheckedIndex;

// Calls body(part) for the blocks of so many elements, in order and on this thread, while the call goes on.
template <class Body>
void ForEachBlockInTurn(Team& team, int64_t count, int64_t length, const Body& body) {
  for (int64_t begin = 0; begin < count && team.Proceed(4 * kElementCost * length); begin += length) {
    body(Interval{begin, std::min(begin + length, count)});
  }
}

template <class T>
void Arange(Team& team, const KernelCall& call) {
  const auto start = arrays::Wrapping(*call.arrays[0].as<T>());
  const auto step = arrays::Wrapping(*call.arrays[1].as<T>());
  const StridedArray& y = call.arrays[2];
  team.Split(y.shape[0], 1, kElementCost, [&](Interval range, Team& /*member*/) {
    BlockWriter writer(y, DTypeOf<T>());
    ForEachPart(range, BlockLength(DTypeOf<T>()), [&](Interval part) {
      writer.Write(part, [&](std::byte* out) {
        for (int64_t i = 0; i < part.size(); ++i) reinterpret_cast<T*>(out)[i] = start + (part.begin + i) * step;
      });
    });
  });
}

template <class Word>
void TakeRange(const KernelCall& call, const IndexedAxis& axis, Interval range) {
  const Word* const x = call.arrays[0].as<Word>();
  const int64_t* const indices = call.arrays[1].as<int64_t>();
  Word* __restrict y = call.arrays[2].as<Word>() + range.begin;
  const auto source = [=, size = axis.size, stride = axis.stride, guard = call.index_guard](int64_t at,
                                                                                            int64_t index_at) {
    return x + at + CheckedIndex(indices[index_at], size, guard) * stride;
  };
  const LoopNest& nest = axis.nest;
  if (nest.axes[0].strides != LoopNest::Strides{1, 0, 0} || nest.axes[0].size * sizeof(Word) < 32) {
    return ForEachElement(nest, range, [&](const LoopNest::Strides& at) { *y++ = *source(at[0], at[1]); });
  }
  // Each index takes a contiguous row.
  const LoopNest::Strides down = nest.axes[1].strides;
  ForEachRectangle(nest, range, [&](const LoopNest::Strides& at, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows; ++i, y += columns) {
      CopyRow(y, source(at[0] + i * down[0], at[1] + i * down[1]), columns * sizeof(Word));
    }
  });
}

void Take(Team& team, const KernelCall& call) {
  const IndexedAxis axis = IndexedAxis::OfTake(call.arrays, *call.attributes);
  team.Split(axis.nest.count, 1, 4 * kElementCost, [&](Interval range, Team& /*member*/) {
    arrays::WithWord(call.arrays[0].dtype, [&]<class Word>() { TakeRange<Word>(call, axis, range); });
  });
}

// Calls update(element of `y`, value) for each value in order, with both as T.
template <class T, class Update>
void Scatter(Team& team, const KernelCall& call, const StridedArray& y, const Update& update) {
  const IndexedAxis axis = IndexedAxis::OfScatter(call.arrays, *call.attributes);
  BlockReader reader(call.arrays[2], axis.nest, 0, y.dtype);
  const auto element = [data = y.as<T>(), indices = call.arrays[1].as<int64_t>(), step = call.arrays[1].strides[0],
                        size = axis.size, stride = axis.stride, guard = call.index_guard](const LoopNest::Strides& at) {
    return data + at[1] + CheckedIndex(indices[at[2] * step], size, guard) * stride;
  };
  ForEachBlockInTurn(team, axis.nest.count, BlockLength(y.dtype), [&](Interval part) {
    const auto* values = reinterpret_cast<const T*>(reader.Read(part));
    ForEachElement(axis.nest, part, [&](const LoopNest::Strides& at) { update(*element(at), *values++); });
  });
}

void IndexPut(Team& team, const KernelCall& call) {
  const StridedArray& y = call.arrays[3];
  Copy(team, ArrayCopy::Between(call.arrays[0], y));
  arrays::WithWord(y.dtype, [&]<class Word>() {
    Scatter<Word>(team, call, y, [](Word& element, const Word& value) { element = value; });
  });
}

// Of sums in the widest type of their kind, unless the result has that type.
int64_t SumBytes(int /*threads*/, const KernelCall& call) {
  const StridedArray& y = call.arrays[3];
  return WidestDTypeOf(y.dtype) == y.dtype ? 0 : ElementCount(y.shape) * SizeOf(WidestDTypeOf(y.dtype));
}

void IndexAdd(Team& team, const KernelCall& call) {
  const StridedArray& y = call.arrays[3];
  const DType wide = WidestDTypeOf(y.dtype);
  const StridedArray sums{wide == y.dtype ? y.data : call.scratch, wide, y.shape, y.strides};
  const auto add = [](auto& element, const auto& value) { element += value; };
  Copy(team, ArrayCopy::Between(call.arrays[0], sums));
  if (IsInteger(wide)) {
    Scatter<uint64_t>(team, call, sums, add);
  } else if (IsComplex(wide)) {
    Scatter<std::complex<double>>(team, call, sums, add);
  } else {
    Scatter<double>(team, call, sums, add);
  }
  Copy(team, ArrayCopy::Between(sums, y));
}

void Assign(Team& team, const KernelCall& call) {
  const ArrayCopy values = AssignCopy(call.arrays, *call.attributes);
  if (values.nest.count < ElementCount(call.arrays[2].shape))
    Copy(team, ArrayCopy::Between(call.arrays[0], call.arrays[2]));
  Copy(team, values);
}

void Concat(Team& team, const KernelCall& call) {
  const StridedArray& y = call.arrays.back();
  const int axis = AxisOf(*call.attributes, y.rank());
  std::vector<ArrayCopy> copies;
  copies.reserve(call.arrays.size() - 1);
  for (int64_t position = 0; copies.size() + 1 < call.arrays.size();) {
    const int64_t size = call.arrays[copies.size()].shape[axis];
    copies.push_back(ConcatCopy(call.arrays, axis, copies.size(), std::exchange(position, position + size)));
  }
  const int64_t rows = ElementCount(y.shape.first(axis));
  const int64_t row = ElementCount(y.shape.subspan(axis));
  if (row > kBlockElements) {
    for (const ArrayCopy& copy : copies) Copy(team, copy);
    return;
  }
  // The operands take turns at a few rows of the result, while those are in the cache.
  team.Split(rows, 1, 2 * kElementCost * row, [&](Interval range, Team& /*member*/) {
    ForEachPart(range, std::max<int64_t>(kBlockElements / 4 / row, 16), [&](Interval part) {
      for (const ArrayCopy& copy : copies) {
        const int64_t share = copy.nest.count / rows;
        if (share > 0) Copy(copy, {part.begin * share, part.end * share});
      }
    });
  });
}

void Nonzero(Team& team, const KernelCall& call) {
  const LoopNest nest(call.arrays.first(1));
  BlockReader reader(call.arrays[0], nest, 0, DType::kBool);
  const std::span positions(call.arrays[1].as<int64_t>(), call.arrays[1].shape[0]);
  int64_t found = 0;
  constexpr int64_t kLength = 2048;
  ForEachBlockInTurn(team, nest.count, kLength, [&](Interval part) {
    const auto* flags = reinterpret_cast<const uint8_t*>(reader.Read(part));
    // Every position is written, and only that of a true element is kept, since a branch would be mispredicted.
    std::array<int32_t, kLength + 1> near;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    int64_t count = 0;
    const auto note = [&](int32_t i) {
      near[count] = i;
      count += flags[i] != 0 ? 1 : 0;
    };
    int32_t i = 0;
    for (uint64_t eight = 0; i + 8 <= part.size(); i += 8) {
      std::memcpy(&eight, flags + i, sizeof(eight));
      for (int32_t j = 0; j < 8 && eight != 0; ++j) note(i + j);
    }
    for (; i < part.size(); ++i) note(i);
    count = std::min(count, std::ssize(positions) - found);
    for (int64_t k = 0; k < count; ++k) positions[found + k] = part.begin + near[k];
    found += count;
  });
  std::fill(positions.begin() + found, positions.end(), 0);
}

// Several searches take their steps together, so that their cache misses overlap.
template <class Bits>
void SearchRange(const KernelCall& call, Interval range) {
  constexpr int64_t kAtOnce = 16;
  const StridedArray& sorted = call.arrays[0];
  const arrays::Ordering<Bits> order(sorted.dtype);
  const bool right = call.attributes->At<bool>("right");
  BlockReader reader(call.arrays[1], LoopNest(call.arrays.subspan(1, 1)), 0, sorted.dtype);
  ForEachPart(range, kAtOnce, [&](Interval part) {
    const auto* values = reinterpret_cast<const Bits*>(reader.Read(part));
    std::array<Bits, kAtOnce> keys{};
    std::array<int64_t, kAtOnce> before{};
    for (int64_t i = 0; i < part.size(); ++i) keys[i] = order.KeyOf(values[i]);
    // Each answer is from before[i] to before[i] + unknown.
    for (int64_t unknown = sorted.shape[0]; unknown > 0; unknown /= 2) {
      const int64_t move = unknown - unknown / 2;
      for (int64_t i = 0; i < kAtOnce; ++i) {
        const Bits key = order.KeyOf(sorted.as<Bits>()[(before[i] + move - 1) * sorted.strides[0]]);
        before[i] += move & -static_cast<int64_t>((key < keys[i]) | (right & (key == keys[i])));
      }
    }
    std::copy_n(before.begin(), part.size(), call.arrays[2].as<int64_t>() + part.begin);
  });
}

void Search(Team& team, const KernelCall& call) {
  team.Split(ElementCount(call.arrays[2].shape), 1, 64 * kElementCost, [&](Interval range, Team& /*member*/) {
    arrays::WithBits(call.arrays[0].dtype, [&]<class Bits>() { SearchRange<Bits>(call, range); });
  });
}

const Registration<kProgressionDTypes> kArange("arange", []<class T>() { return Arange<T>; });
const Registration<kAllDTypes> kTake("take", []<class T>() { return Take; });
const Registration<kAllDTypes> kIndexPut("index_put", []<class T>() { return IndexPut; });
const Registration<kNumericDTypes> kIndexAdd("index_add", []<class T>() { return TeamKernel{IndexAdd, SumBytes}; });
const Registration<kAllDTypes> kAssign("assign", []<class T>() { return Assign; });
const Registration<kAllDTypes> kConcat("concat", []<class T>() { return Concat; });
const Registration<kBoolDTypes> kNonzero("nonzero", []<class T>() { return Nonzero; });
const Registration<kOrderedDTypes> kSearch("searchsorted", []<class T>() { return Search; });

}  // namespace
}  // namespace linalg::cpu
