// Kernels whose threads each take one item at a time, in working memory of their own.
#pragma once

#include <cstdint>

#include "core/cpu/kernels.h"
#include "core/tensor/aligned_scratch.h"

namespace linalg::cpu {

// The working memory of one item at a time.
using Workspace = AlignedScratch<kCacheLineBytes>;

// A Worker is made from the call and a Workspace. It has the cost() of an item, and Run(team, item).
template <class Worker>
struct ItemByItem {
  static void Run(Team& team, const KernelCall& call) {
    Workspace measured(nullptr);
    const double cost = Worker(call, measured).cost();
    team.SplitItems(call.count, cost, [&](Interval items, Team& member) {
      Workspace memory(call.scratch + member.thread_index() * measured.used_bytes());
      Worker worker(call, memory);
      for (int64_t item = items.begin; item < items.end && member.Proceed(cost); ++item) worker.Run(member, item);
    });
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    Workspace measured(nullptr);
    const double cost = Worker(call, measured).cost();
    return Team::ItemsAtOnce(threads, call.count, cost) * measured.used_bytes();
  }
};

// Static, since GCC 12 would merge the instances for templates of one name in the unnamed namespaces of two files.
template <template <class> class Worker>
static TeamKernel ItemByItemKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{ItemByItem<Worker<T>>::Run, ItemByItem<Worker<T>>::ScratchBytes};
  });
}

}  // namespace linalg::cpu
