// Kernels whose threads each take one item at a time, or small ones in SIMD lanes, in working memory of their own.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cpu/kernels.h"
#include "core/tensor/aligned_scratch.h"

namespace linalg::cpu {

// The working memory of one item at a time.
using Workspace = AlignedScratch<kCacheLineBytes>;

template <class T>
Matrix<T> TakeColumnMajor(Workspace& memory, int64_t rows, int64_t cols) {
  return Matrix<T>::ColumnMajor(memory.Take<T>(rows * cols), rows, cols);
}

// Computes `items` of a call that has no empty operand, in `scratch` aligned to 64 bytes, and sets their `info` to 0.
// It then calls redo(item) for each one whose results are meaningless, because a pivot was zero or extreme or something
// was not finite, or that may be singular to working precision.
using Redo = absl::FunctionRef<void(int64_t)>;
using InterleavedKernel = void(const KernelCall& call, Interval items, std::byte* scratch, Redo redo);

struct InterleavedPath {
  InterleavedKernel* kernel = nullptr;  // Null if the call does not suit it.
  int64_t lanes = 1;
  int64_t scratch_bytes = 0;  // For each thread.
};

// A Worker is made from the call and a Workspace. It has the cost() of an item, Run(team, item), and perhaps an
// interleaved() path, which leaves it only the items to redo.
template <class Worker>
class ItemByItem {
 public:
  static void Run(Team& team, const KernelCall& call) {
    const Needs needs = Measure(call);
    const InterleavedPath& path = needs.path;
    const auto run = [&](Interval items, Team& member) {
      std::byte* const scratch = call.scratch + member.thread_index() * (needs.bytes + path.scratch_bytes);
      Workspace memory(scratch);
      Worker worker(call, memory);
      const auto one_by_one = [&](int64_t item, int64_t end) {
        for (; item < end && member.Proceed(needs.cost); ++item) worker.Run(member, item);
      };
      if (!kInterleaves || path.kernel == nullptr) return one_by_one(items.begin, items.end);
      path.kernel(call, items, scratch + needs.bytes, [&](int64_t item) { one_by_one(item, item + 1); });
    };
    if (!kInterleaves || path.kernel == nullptr) return team.SplitItems(call.count, needs.cost, run);
    team.Split(call.count, path.lanes, (needs.cost + kItemCost) / kInterleavingGain, run);
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    const auto [cost, bytes, path] = Measure(call);
    if (path.kernel == nullptr) return Team::ItemsAtOnce(threads, call.count, cost) * bytes;
    return std::min<int64_t>(threads, CeilDiv(call.count, path.lanes)) * (bytes + path.scratch_bytes);
  }

  static constexpr TeamKernel kKernel{Run, ScratchBytes};

 private:
  static constexpr bool kInterleaves = requires { &Worker::interleaved; };

  // Of one item.
  struct Needs {
    double cost;
    int64_t bytes;
    InterleavedPath path;
  };

  static Needs Measure(const KernelCall& call) {
    Workspace measured(nullptr);
    const Worker worker(call, measured);
    Needs needs{worker.cost(), measured.used_bytes()};
    if constexpr (kInterleaves) needs.path = worker.interleaved();
    return needs;
  }
};

}  // namespace linalg::cpu
