// ILU(0) and IC(0) of one item by a team.
#pragma once

#include <cstdint>

#include "core/cuda/sparse_solve/factoring_by_entries.cuh"
#include "core/cuda/sparse_solve/factoring_by_rows.cuh"

namespace linalg::cuda {

template <bool kNearby, class T>
__device__ void FactorRows(const Teams& teams, FlowSeat seat, IncompleteFactors<T>& work) {
  FactoringByRows<T, kNearby> rows(teams, work,
                                   reinterpret_cast<RowBuffer<T>*>(BlockMemory())[threadIdx.x / kWarpSize]);
  for (uint32_t turn = seat.warp; turn < work.pattern.rows; turn += seat.warps) {
    if (!rows.Factor(work.pattern.lower.rows[turn])) return;
  }
}

// By rows, it uses the start of BlockMemory(): a RowBuffer for each warp. The team syncs before it reads the factors.
template <bool kByRows, class T>
__device__ Findings FactorIncompletely(const Teams& teams, Flow flow, IncompleteFactors<T> work) {
  ForOwn(work.pattern.entries, [&](int32_t entry) { work.factors[entry] = Pending<T>(); });
  SyncTeam(teams);
  if constexpr (kByRows) {
    const FlowSeat seat(flow);
    if (seat.takes_part()) seat.nearby ? FactorRows<true>(teams, seat, work) : FactorRows<false>(teams, seat, work);
    return work.findings;
  } else {
    FactoringByEntries<T> entries{work};
    RunFlow<T>(teams, flow, entries);
    return entries.findings;
  }
}

}  // namespace linalg::cuda
