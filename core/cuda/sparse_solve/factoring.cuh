// ILU(0) and IC(0) of one item by a block group.
#pragma once

#include <cstdint>

#include "core/cuda/sparse_solve/factoring_by_entries.cuh"
#include "core/cuda/sparse_solve/factoring_by_rows.cuh"

namespace linalg::cuda {

template <bool kNearby, class T>
__device__ void FactorRows(const BlockGroups& block_groups, ScheduleShare share, IncompleteFactors<T>& work) {
  FactoringByRows<T, kNearby> rows(block_groups, work,
                                   reinterpret_cast<RowBuffer<T>*>(SharedMemory())[threadIdx.x / kWarpSize]);
  for (uint32_t ordinal = share.warp; ordinal < work.pattern.rows; ordinal += share.warps) {
    if (!rows.Factor(work.pattern.lower.rows[ordinal])) return;
  }
}

// By rows, it uses the start of SharedMemory(): a RowBuffer for each warp. The block group syncs before it reads the
// factors.
template <bool kByRows, class T>
__device__ FaultFlags FactorIncompletely(const BlockGroups& block_groups, WarpSchedule schedule,
                                         IncompleteFactors<T> work) {
  ForOwn(work.pattern.entries, [&](int32_t entry) { work.factors[entry] = Pending<T>(); });
  SyncBlockGroup(block_groups);
  if constexpr (kByRows) {
    const ScheduleShare share(schedule);
    if (share.takes_part())
      share.nearby ? FactorRows<true>(block_groups, share, work) : FactorRows<false>(block_groups, share, work);
    return work.faults;
  } else {
    FactoringByEntries<T> entries{work};
    RunSchedule<T>(block_groups, schedule, entries);
    return entries.faults;
  }
}

}  // namespace linalg::cuda
