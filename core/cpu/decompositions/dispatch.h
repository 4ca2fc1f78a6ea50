// Chooses between an item in each SIMD lane and an item at a time.
#pragma once

#include <cstdint>

#include "core/cpu/decompositions/lanes.h"

namespace linalg::cpu {

// Spare lanes take as long as the others.
template <class T>
bool RepaysLanes(double order, LaneOrder per_item, int64_t items) {
  return order * CeilDiv(items, kLanes<T>) <= (kIsComplex<T> ? per_item.complex : per_item.real) * items;
}

// InLanes is a Worker of GroupByGroup that says which calls it Suits(), and Alone is one of ItemByItem.
template <class T, class InLanes, class Alone>
class LanesOrItems {
  static TeamKernel For(const KernelCall& call) {
    return InLanes::Suits(call) ? GroupByGroup<T, InLanes>::kKernel : ItemByItem<Alone>::kKernel;
  }
  static void Run(Team& team, const KernelCall& call) { For(call).run(team, call); }
  static int64_t ScratchBytes(int threads, const KernelCall& call) { return For(call).scratch_bytes(threads, call); }

 public:
  static constexpr TeamKernel kKernel{Run, ScratchBytes};
};

}  // namespace linalg::cpu
