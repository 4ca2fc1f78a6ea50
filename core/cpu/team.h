// The threads that work on one call.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/cpu/matrix.h"
#include "core/cpu/tuning.h"

namespace linalg::cpu {

class CallState;

// Belongs to one thread, which may split work between itself and the rest of the team. Costs are those of tuning.h.
//
// Once the call has stopped, because its caller gave up or memory ran out, all further tasks are skipped. So whatever
// relies on an earlier task having run, as reading a pivot does, must itself be a task or follow Proceed().
class Team {
 public:
  Team(CallState& call, int size, int thread_index) : call_(call), size_(size), thread_index_(thread_index) {}

  int size() const { return size_; }
  // Differs between the threads that run tasks of one split, and is below both the team's size and the task count.
  int thread_index() const { return thread_index_; }

  // Whether to start on work of this cost. Work too cheap to split is not worth a look at the clock either.
  bool Proceed(double cost);

  // Calls body(task, team) for tasks that cover [0, count) and start at multiples of `grain`. A sole task gets this
  // team, and wakes no thread; otherwise each gets a team of one.
  template <class Body>
  void Split(int64_t count, int64_t grain, double unit_cost, const Body& body) {
    if (count <= grain || count * unit_cost < 2 * kTaskCost) {
      if (count > 0 && Proceed(count * unit_cost)) body(Interval{0, count}, *this);
    } else {
      RunTasks(count, RoundUp(static_cast<int64_t>(kTaskCost / unit_cost) + 1, grain), unit_cost, body);
    }
  }

  // Calls body(items, team) for runs that cover every item. Thread indices are below ItemsAtOnce().
  template <class Body>
  void SplitItems(int64_t count, double item_cost, const Body& body) {
    const int64_t grain = ItemsAtOnce(size_, count, item_cost) == 1 && size_ > 1 ? count : 1;
    Split(count, grain, item_cost + kItemCost, body);
  }

  // The same, with body(item, team).
  template <class Body>
  void ForEachItem(int64_t count, double item_cost, const Body& body) {
    SplitItems(count, item_cost, [&](Interval items, Team& team) {
      for (int64_t item = items.begin; item < items.end; ++item) body(item, team);
    });
  }

  // Items that are too few to occupy the threads, and large enough to share, take turns with the whole team.
  static int64_t ItemsAtOnce(int threads, int64_t count, double item_cost) {
    return count < threads && item_cost >= count * kSharingCost ? 1 : std::min<int64_t>(count, threads);
  }

 private:
  void RunTasks(int64_t count, int64_t task_size, double unit_cost, absl::FunctionRef<void(Interval, Team&)> body);

  CallState& call_;
  int size_;
  int thread_index_;  // 0 is the thread that called the kernel.
};

}  // namespace linalg::cpu
