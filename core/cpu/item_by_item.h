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
    Workspace measured(nullptr);
    const Worker model(call, measured);
    const double cost = model.cost();
    if constexpr (kInterleaves) {
      if (const InterleavedPath path = model.interleaved(); path.kernel != nullptr) {
        return team.Split(
            call.count, path.lanes, (cost + kItemCost) / kInterleavingGain, [&](Interval items, Team& member) {
              Workspace memory(call.scratch + member.thread_index() * (measured.used_bytes() + path.scratch_bytes));
              Worker worker(call, memory);
              path.kernel(call, items, memory.Take<std::byte>(path.scratch_bytes), [&](int64_t item) {
                if (member.Proceed(cost)) worker.Run(member, item);
              });
            });
      }
    }
    team.SplitItems(call.count, cost, [&](Interval items, Team& member) {
      Workspace memory(call.scratch + member.thread_index() * measured.used_bytes());
      Worker worker(call, memory);
      for (int64_t item = items.begin; item < items.end && member.Proceed(cost); ++item) worker.Run(member, item);
    });
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    Workspace measured(nullptr);
    const Worker model(call, measured);
    InterleavedPath path;
    if constexpr (kInterleaves) path = model.interleaved();
    if (path.kernel == nullptr) return Team::ItemsAtOnce(threads, call.count, model.cost()) * measured.used_bytes();
    return std::min<int64_t>(threads, CeilDiv(call.count, path.lanes)) * (measured.used_bytes() + path.scratch_bytes);
  }

  static constexpr TeamKernel kKernel{Run, ScratchBytes};

 private:
  static constexpr bool kInterleaves = requires { &Worker::interleaved; };
};

}  // namespace linalg::cpu
