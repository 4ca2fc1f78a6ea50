// sort and argsort, by Highway's vectorized quicksort of unsigned keys.
#include <hwy/contrib/sort/vqsort.h>

#include <random>
#include <vector>

#include "core/algorithms/array/indices.h"
#include "core/cpu/array/blocks.h"
#include "core/cpu/kernels.h"
#include "core/tensor/dtype_sets.h"
#include "core/tensor/shape.h"

namespace linalg::cpu {
namespace {

constexpr double kSortedElementCost = 32 * kElementCost;
constexpr int64_t kLongestSort = 1 << 21;  // Highway sorts so many keys in a few milliseconds, and cannot be stopped.
constexpr int64_t kShortestSort = 8;       // Fewer are inserted one by one.

// What is sorted in place of an element. With its position after its key, no two are equal, so the order is stable.
template <class Bits, bool kHasPosition>
using Entry = std::conditional_t<kHasPosition, std::conditional_t<sizeof(Bits) == 8, hwy::uint128_t, uint64_t>,
                                 std::conditional_t<sizeof(Bits) == 1, uint16_t, Bits>>;

template <class Key>
void SortOnThisThread(Key* keys, int64_t count) {
  if (count < kShortestSort) {
    for (int64_t i = 1; i < count; ++i) {
      for (int64_t j = i; j > 0; --j) {
        const bool swaps = keys[j] < keys[j - 1];
        const Key lower = keys[j - (swaps ? 0 : 1)];
        keys[j] = keys[j - (swaps ? 1 : 0)];
        keys[j - 1] = lower;
      }
    }
    return;
  }
  thread_local const hwy::Sorter sorter;
  sorter(keys, count, hwy::SortAscending());
}

// Moves the keys that satisfy `goes_first` to the front of `range`, and returns where the others start.
template <class Key, class Predicate>
int64_t Partition(Team& team, Key* keys, Interval range, const Predicate& goes_first) {
  int64_t border = range.begin;
  ForEachPart(range, kLongestSort, [&](Interval part) {
    if (!team.Proceed(2 * kElementCost * part.size())) return;
    for (int64_t i = part.begin; i < part.end; ++i) {
      const Key key = keys[i];
      keys[i] = keys[border];
      keys[border] = key;
      border += goes_first(key) ? 1 : 0;
    }
  });
  return border;
}

// Long ranges are halved first, so that threads can share them, and so that the call can stop or give way.
template <class Key>
void SortKeys(Team& team, Key* keys, int64_t count) {
  if (count <= kLongestSort) return SortOnThisThread(keys, count);
  const uint64_t seed = std::random_device()();  // So that no input is always slow.
  for (std::vector<Interval> ranges = {{0, count}}; !ranges.empty();) {
    std::vector<Interval> halves(2 * ranges.size());
    team.Split(std::ssize(ranges), 1, kSortedElementCost * kLongestSort, [&](Interval tasks, Team& member) {
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const Interval range = ranges[task];
        if (range.size() <= kLongestSort) {
          SortOnThisThread(keys + range.begin, range.size());
          continue;
        }
        std::array<Key, 127> sample;
        std::mt19937_64 random(seed + range.begin + range.end);
        for (Key& key : sample) key = keys[range.begin + random() % range.size()];
        std::sort(sample.begin(), sample.end());
        const Key pivot = sample[sample.size() / 2];
        const int64_t border = Partition(member, keys, range, [&](Key key) { return key < pivot; });
        halves[2 * task] = {range.begin, border};
        halves[2 * task + 1] = {border, range.end};
        if (border > range.begin) continue;
        halves[2 * task + 1].begin = Partition(member, keys, range, [&](Key key) { return !(pivot < key); });
      }
    });
    std::erase_if(halves, [](Interval half) { return half.size() == 0; });
    ranges = std::move(halves);
  }
}

template <class Bits, bool kGivesPositions>
class RowSorter {
 public:
  using Key = Entry<Bits, kGivesPositions>;

  // Short rows go several at a time.
  static int64_t RowsAtOnce(const KernelCall& call) {
    return std::max<int64_t>(BlockLength(DType::kInt64) / call.arrays[0].shape.back(), 1);
  }
  static int64_t KeysAtOnce(const KernelCall& call) { return RowsAtOnce(call) * call.arrays[0].shape.back(); }

  RowSorter(const KernelCall& call, Team& team, Key* keys)
      : team_(team),
        keys_(keys),
        y_(call.arrays[1]),
        length_(y_.shape.back()),
        order_(call.arrays[0].dtype),
        flip_(call.attributes->At<bool>("descending") ? arrays::kLargest<Bits> : 0),
        reader_(call.arrays[0], LoopNest(call.arrays.first(1)), 0, call.arrays[0].dtype) {}

  void Sort(Interval rows) {
    const Interval range{rows.begin * length_, rows.end * length_};
    const bool has_shared_keys = MakeKeys(range);
    for (int64_t row = 0; row < rows.size(); ++row) SortKeys(team_, keys_ + row * length_, length_);
    if (!team_.Proceed(kSortedElementCost * range.size())) return;
    WriteResults(range);
    for (int64_t row = rows.begin; has_shared_keys && row < rows.end; ++row) RestoreShared(row, rows.begin);
  }

 private:
  template <class Body>
  void ReadBlocks(Interval range, const Body& body) {
    ForEachPart(range, BlockLength(DType::kInt64), [&](Interval part) {
      if (team_.Proceed(kElementCost * part.size())) body(reinterpret_cast<const Bits*>(reader_.Read(part)), part);
    });
  }

  bool MakeKeys(Interval range) {
    Bits shared = 0;
    ReadBlocks(range, [&](const Bits* __restrict bits, Interval part) {
      const arrays::Ordering<Bits> order = order_;
      const Bits flip = flip_;
      const int64_t first = part.begin - range.begin;
      Key* __restrict const keys = keys_ + first;
      Bits any = 0;
      for (int64_t i = 0; i < part.size(); ++i) {
        const Bits ascending = order.KeyOf(bits[i]);
        const Bits key = ascending ^ flip;
        if constexpr (!kGivesPositions) {
          any |= order.IsShared(ascending);
          keys[i] = key;
        } else if constexpr (sizeof(Bits) == 8) {
          keys[i] = {.lo = static_cast<uint64_t>(first + i), .hi = key};
        } else {
          keys[i] = uint64_t{key} << 32 | (first + i);
        }
      }
      shared |= any;
    });
    return shared != 0;
  }

  void WriteResults(Interval range) const {
    const arrays::Ordering<Bits> order = order_;
    const Bits flip = flip_;
    const Key* __restrict const keys = keys_;
    if constexpr (kGivesPositions) {
      int64_t* __restrict const positions = y_.as<int64_t>() + range.begin;
      ForEachPart({0, range.size()}, length_, [&](Interval row) {
        for (int64_t i = row.begin; i < row.end; ++i) {
          if constexpr (sizeof(Bits) == 8) {
            positions[i] = keys[i].lo - row.begin;
          } else {
            positions[i] = static_cast<uint32_t>(keys[i]) - row.begin;
          }
        }
      });
    } else {
      Bits* __restrict const sorted = y_.as<Bits>() + range.begin;
      for (int64_t i = 0; i < range.size(); ++i) sorted[i] = order.BitsOf(static_cast<Bits>(keys[i] ^ flip));
    }
  }

  // Zeros and NaNs get their own bits back, in the order that they had.
  void RestoreShared([[maybe_unused]] int64_t row, [[maybe_unused]] int64_t first_row) {
    if constexpr (!kGivesPositions) {
      const Key* const keys = keys_ + (row - first_row) * length_;
      std::array<Bits*, 2> next{};
      ReadBlocks({row * length_, (row + 1) * length_}, [&](const Bits* bits, Interval part) {
        for (int64_t i = 0; i < part.size(); ++i) {
          const Bits key = order_.KeyOf(bits[i]);
          if (!order_.IsShared(key)) continue;
          Bits*& place = next[key & 1];
          if (place == nullptr) {
            place = y_.as<Bits>() + row * length_ + (std::lower_bound(keys, keys + length_, key ^ flip_) - keys);
          }
          *place++ = bits[i];
        }
      });
    }
  }

  Team& team_;
  Key* keys_;
  StridedArray y_;
  int64_t length_;
  arrays::Ordering<Bits> order_;
  Bits flip_;
  BlockReader reader_;
};

template <class Sorter>
struct SortKernel {
  static int64_t Groups(const KernelCall& call) {
    return CeilDiv(ElementCount(call.arrays[0].shape), Sorter::KeysAtOnce(call));
  }
  static double GroupCost(const KernelCall& call) { return kSortedElementCost * Sorter::KeysAtOnce(call); }
  // Threads share a long row, and otherwise the rows.
  static bool SharesRows(const KernelCall& call) { return Sorter::KeysAtOnce(call) > kLongestSort; }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    const int64_t at_once = SharesRows(call) ? 1 : std::min<int64_t>(threads, Groups(call));
    return at_once * Sorter::KeysAtOnce(call) * sizeof(typename Sorter::Key);
  }

  static void Run(Team& team, const KernelCall& call) {
    const int64_t rows = ElementCount(call.arrays[0].shape) / call.arrays[0].shape.back();
    const int64_t step = Sorter::RowsAtOnce(call);
    team.Split(Groups(call), SharesRows(call) ? Groups(call) : 1, GroupCost(call), [&](Interval groups, Team& member) {
      auto* const keys = reinterpret_cast<typename Sorter::Key*>(call.scratch);
      Sorter sorter(call, member, keys + member.thread_index() * Sorter::KeysAtOnce(call));
      ForEachPart({groups.begin * step, std::min(groups.end * step, rows)}, step,
                  [&](Interval part) { sorter.Sort(part); });
    });
  }
};

template <class T, bool kGivesPositions>
TeamKernel KernelOf() {
  using Kernel = SortKernel<RowSorter<arrays::Unsigned<sizeof(T)>, kGivesPositions>>;
  return {Kernel::Run, Kernel::ScratchBytes};
}

const Registration<kOrderedDTypes> kSort("sort", []<class T>() { return KernelOf<T, false>(); });
const Registration<kOrderedDTypes> kArgsort("argsort", []<class T>() { return KernelOf<T, true>(); });

}  // namespace
}  // namespace linalg::cpu
