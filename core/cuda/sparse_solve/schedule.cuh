// Sums of products that need one another's results, as in a substitution. There are no barriers between them: a result
// starts as a NaN that no sum may have, and whoever needs it reads it until it changes.
//
// The sums are numbered in dependency order: each reads only results with a lower ordinal. The warps of a block group,
// which are all resident, take the sums in that order, so the first unfinished sum can always go on. The terms of a sum
// are added in a fixed order.
//
// A Work offers:
//
//   Operand                      an Awaited
//   kAwaitsAll                   whether left factors and pivots may be pending too, and not only right factors
//   ordinals()
//   Open(ordinal)                a Task, with `length` terms to subtract from `start`, and an Operand `pivot`
//   TermOf(task, n)              counted from the last, which should be the last to arrive
//   AddressOf(where)
//   Subtract(sum, left, right)
//   Finish(task, sum, nearby)    calls Publish()
#pragma once

#include <cstdint>

#include "core/cuda/common/pending.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/sparse_solve/block_group.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

// `Where` is whatever its Work finds it by.
template <class T, class Where>
struct Awaited {
  __device__ static Awaited At(Where where) { return {Pending<T>(), where}; }
  __device__ static Awaited Known(T value) { return {value, {}}; }

  T value;
  Where where;
};

template <class Operand>
struct Term {
  Operand left, right;
};

// Counts the rounds in which a warp reads results, so that now and then it looks whether the caller has given up.
class Patience {
 public:
  __device__ explicit Patience(const BlockGroups& block_groups) : block_groups_(block_groups) {}

  // Returns whether it is time to look.
  __device__ bool CountRound() { return ++rounds_ >= kRoundsBetweenLooks; }

  __device__ bool IsAtAnEnd() {
    if (rounds_ < kRoundsBetweenLooks) return false;
    rounds_ = 0;
    return __any_sync(kWholeWarp, IsToldToStop(block_groups_));
  }

 private:
  static constexpr uint32_t kRoundsBetweenLooks = 1 << 13;

  const BlockGroups& block_groups_;
  uint32_t rounds_ = 0;
};

// A warp's position among those that take part in a schedule.
struct ScheduleShare {
  __device__ explicit ScheduleShare(WarpSchedule schedule)
      : warps(min(static_cast<uint32_t>(schedule.warps), BlockGroupSize() / kWarpSize)),
        nearby(warps <= blockDim.x / kWarpSize),
        // Warps that wait should not crowd one processor.
        warp(nearby ? RankInBlockGroup() / kWarpSize : threadIdx.x / kWarpSize * gridDim.x + blockIdx.x) {}

  __device__ bool takes_part() const { return warp < warps; }

  uint32_t warps;
  bool nearby;
  uint32_t warp;
};

// One warp's part of a Work.
template <class T, class Work>
class FlowingWarp {
 public:
  __device__ FlowingWarp(const BlockGroups& block_groups, Work& work, bool nearby)
      : patience_(block_groups), work_(work), nearby_(nearby) {}

  // Takes as many ordinals from `first` as it has groups of lanes. Returns false if the caller has given up.
  __device__ bool TakeTurns(int64_t first, WarpSchedule schedule) {
    const int64_t end = min(work_.ordinals(), first + (kWarpSize >> schedule.lane_bits));
    // A long sum has the whole warp, once those before it are done.
    for (int lane_bits = schedule.lane_bits; first < end;) {
      const int64_t ordinal = first + (LaneIndex() >> lane_bits);
      Task task = {};
      if (ordinal < end) task = work_.Open(ordinal);
      const uint32_t long_lanes =
          __ballot_sync(kWholeWarp, lane_bits < kWarpBits && task.length > tuning::kLongestSumOfFewLanes);
      const int taken_lanes = long_lanes == 0 ? kWarpSize : __ffs(long_lanes) - 1;
      if (!Complete(task, ordinal < end && LaneIndex() < taken_lanes, 1 << lane_bits)) return false;
      first += taken_lanes >> lane_bits;
      lane_bits = long_lanes == 0 ? schedule.lane_bits : kWarpBits;
    }
    return true;
  }

 private:
  using Operand = typename Work::Operand;
  using Task = typename Work::Task;
  static constexpr int kTerms = sizeof(T) == 16 ? 2 : 4;  // That a lane awaits at once.

  // Reads what has not arrived, all loads travelling together, until some busy lane has all that it needs or it is time
  // to look at the stop flag. Returns whether this is such a lane. None may wait by itself: it may need another's sum.
  template <bool kNearby>
  __device__ bool Await(bool busy, Term<Operand> (&terms)[kTerms], Operand& pivot, bool with_pivot) {
    const auto for_each = [&](auto f) {
#pragma unroll
      for (Term<Operand>& term : terms) {
        if constexpr (Work::kAwaitsAll) f(term.left);
        f(term.right);
      }
      if (Work::kAwaitsAll && with_pivot) f(pivot);
    };
    while (true) {
      for_each([&](Operand& operand) {
        if (IsPending(operand.value)) operand.value = LoadPublished<kNearby>(work_.AddressOf(operand.where));
      });
      bool arrived = busy;
      for_each([&](const Operand& operand) { arrived &= !IsPending(operand.value); });
      if (patience_.CountRound() || __any_sync(kWholeWarp, arrived)) return arrived;
    }
  }

  __device__ bool Complete(Task& task, bool exists, int lanes) {
    const int member = LaneIndex() & (lanes - 1);
    const uint32_t group = kWholeWarp >> (kWarpSize - lanes) << (LaneIndex() - member);
    int32_t later_terms = max(task.length - 1, 0) & -(kTerms * lanes);
    T sum = member == 0 ? task.start : T{};
    Term<Operand> terms[kTerms] = {};
    uint32_t busy_lanes = __ballot_sync(kWholeWarp, exists);
    bool busy = exists;
    bool needs_terms = exists;
    while (busy_lanes != 0) {
      if (needs_terms) {
#pragma unroll
        for (int t = 0; t < kTerms; ++t) {
          const int32_t n = later_terms + (kTerms - 1 - t) * lanes + member;
          terms[t] = n < task.length ? work_.TermOf(task, n) : Term<Operand>{};
        }
      }
      const bool last = later_terms == 0;
      const bool arrived =
          nearby_ ? Await<true>(busy, terms, task.pivot, last) : Await<false>(busy, terms, task.pivot, last);
      if (arrived) {
#pragma unroll
        for (const Term<Operand>& term : terms) sum = work_.Subtract(sum, term.left.value, term.right.value);
        busy = !last;
        later_terms -= kTerms * lanes;
      }
      needs_terms = arrived && busy;

      const bool group_was_busy = (busy_lanes & group) != 0;
      busy_lanes = __ballot_sync(kWholeWarp, busy);
      T total = sum;
#pragma unroll 1
      for (int distance = 1; distance < lanes; distance *= 2) total = total + Broadcast(total, LaneIndex() ^ distance);
      if (member == 0 && group_was_busy && (busy_lanes & group) == 0) work_.Finish(task, total, nearby_);
      if (patience_.IsAtAnEnd()) return false;
    }
    return true;
  }

  Patience patience_;
  Work& work_;
  bool nearby_;
};

// The results are in device memory. The block group has set them to Pending() and synced, and syncs again before it
// reads them.
template <class T, class Work>
__device__ void RunSchedule(const BlockGroups& block_groups, WarpSchedule schedule, Work& work) {
  const ScheduleShare share(schedule);
  if (!share.takes_part()) return;
  FlowingWarp<T, Work> flowing(block_groups, work, share.nearby);
  const uint32_t at_once = kWarpSize >> schedule.lane_bits;
  for (int64_t first = share.warp * at_once; first < work.ordinals(); first += share.warps * at_once) {
    if (!flowing.TakeTurns(first, schedule)) return;
  }
}

}  // namespace linalg::cuda
