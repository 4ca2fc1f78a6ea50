// Kernels whose threads each take one item at a time, in working memory of their own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cpu/kernels.h"

namespace linalg::cpu {

// The working memory of one item at a time. With no memory it only adds up what is taken.
class Workspace {
 public:
  explicit Workspace(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* Take(int64_t count) {
    T* taken = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += RoundUp(count * int64_t{sizeof(T)}, kCacheLineBytes);
    return taken;
  }

  int64_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  int64_t bytes_ = 0;
};

// A Worker is made from the call and a Workspace. It has the cost() of an item, and Run(team, item).
template <class Worker>
struct ItemByItem {
  static void Run(Team& team, const KernelCall& call) {
    Workspace measured;
    const double cost = Worker(call, measured).cost();
    team.SplitItems(call.count, cost, [&](Interval items, Team& member) {
      Workspace memory(call.scratch + member.seat() * measured.bytes());
      Worker worker(call, memory);
      for (int64_t item = items.begin; item < items.end && member.Proceed(cost); ++item) worker.Run(member, item);
    });
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    Workspace measured;
    const double cost = Worker(call, measured).cost();
    return Team::ItemsAtOnce(threads, call.count, cost) * measured.bytes();
  }
};

template <template <class> class Worker>
TeamKernel ItemByItemKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{ItemByItem<Worker<T>>::Run, ItemByItem<Worker<T>>::ScratchBytes};
  });
}

}  // namespace linalg::cpu
