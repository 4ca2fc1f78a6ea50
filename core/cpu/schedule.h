// Kernels that put small items in SIMD lanes, and take the others one by one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/cpu/interleaved/lu.h"
#include "core/cpu/item_by_item.h"
#include "core/cpu/simd.h"

namespace linalg::cpu {

// How a call's items are shared among threads: in groups of SIMD lanes if they suit that, and otherwise one by one.
// Each thread's scratch has two parts: one for the single-matrix kernel, then one for the interleaved kernel.
template <class T>
class Schedule {
 public:
  using InterleavedKernel = void(const KernelCall&, Interval, std::byte*, typename InterleavedLu<T>::Redo);

  Schedule(const KernelCall& call, double item_cost, int64_t item_bytes)
      : call_(call), item_cost_(item_cost), item_bytes_(item_bytes) {}

  // Opts for the lanes if the first operand and the batch suit them.
  void Offer(InterleavedKernel* interleaved, int64_t right_hand_sides, int64_t spare_columns = 0) {
    const MatrixBatch& a = call_.operands[0];
    if (a.rows == a.cols && SuitsInterleaving(a.rows, kInterleavedLuOrder, call_.count, kLanes<T>) &&
        right_hand_sides <= kInterleavedRightHandSides) {
      interleaved_ = interleaved;
      interleaved_bytes_ =
          RoundUp(InterleavedLu<T>::ScratchBytes(a.rows, right_hand_sides + spare_columns), kHostAlignment);
    }
  }

  int64_t ScratchBytes(int threads) const {
    const int64_t workspaces = interleaved_ == nullptr ? Team::ItemsAtOnce(threads, call_.count, item_cost_)
                                                       : std::min<int64_t>(threads, CeilDiv(call_.count, kLanes<T>));
    return workspaces * (item_bytes_ + interleaved_bytes_);
  }

  // Calls one_item(item, team, scratch) for each item that the lanes do not settle.
  void Run(Team& team, absl::FunctionRef<void(int64_t, Team&, std::byte*)> one_item) const {
    const auto scratch = [&](const Team& member) {
      return call_.scratch + member.thread_index() * (item_bytes_ + interleaved_bytes_);
    };
    if (interleaved_ == nullptr) {
      return team.ForEachItem(call_.count, item_cost_,
                              [&](int64_t item, Team& member) { one_item(item, member, scratch(member)); });
    }
    team.Split(call_.count, kLanes<T>, (item_cost_ + kItemCost) / kInterleavingGain, [&](Interval items, Team& member) {
      interleaved_(call_, items, scratch(member) + item_bytes_,
                   [&](int64_t item) { one_item(item, member, scratch(member)); });
    });
  }

 private:
  const KernelCall& call_;
  double item_cost_;
  int64_t item_bytes_;
  InterleavedKernel* interleaved_ = nullptr;
  int64_t interleaved_bytes_ = 0;
};

// As ItemByItem, for a Worker that can also Offer(schedule) the lanes.
template <class T, class Worker>
class InterleavedFirst {
 public:
  static void Run(Team& team, const KernelCall& call) {
    MakeSchedule(call).Run(team, [&](int64_t item, Team& member, std::byte* scratch) {
      Workspace memory(scratch);
      Worker worker(call, memory);
      if (member.Proceed(worker.cost())) worker.Run(member, item);
    });
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) { return MakeSchedule(call).ScratchBytes(threads); }

 private:
  static Schedule<T> MakeSchedule(const KernelCall& call) {
    Workspace measured(nullptr);
    const Worker worker(call, measured);
    Schedule<T> schedule(call, worker.cost(), measured.used_bytes());
    worker.Offer(schedule);
    return schedule;
  }
};

// Static for the reason given at ItemByItemKernel().
template <template <class> class Worker>
static TeamKernel InterleavedFirstKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{InterleavedFirst<T, Worker<T>>::Run, InterleavedFirst<T, Worker<T>>::ScratchBytes};
  });
}

}  // namespace linalg::cpu
