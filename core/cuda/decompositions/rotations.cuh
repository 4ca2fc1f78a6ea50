#pragma once

#include <algorithm>

#include "core/algorithms/qr_iteration.h"

namespace linalg::cuda {

// What a sweep does at one row to each set of vectors, for one load or store.
template <class R, int kSets>
struct alignas(std::min<size_t>(kSets * 2 * sizeof(R), 16)) Rotations {
  __device__ Rotations If(bool mask) const {
    Rotations chosen;
#pragma unroll
    for (int set = 0; set < kSets; ++set) chosen.of[set] = of[set].If(mask);
    return chosen;
  }

  algorithms::Rotation<R> of[kSets];
};

// The rows that a sweep takes of a record: whole sectors of 32 bytes, since writing parts of one is slower.
template <class R>
__host__ __device__ constexpr int RecordedRows(int rows, int sets) {
  constexpr int kPerSector = 32 / (2 * sizeof(R));
  const int step = sets == 2 ? kPerSector / 2 : kPerSector;
  return (rows + step - 1) & -step;
}

}  // namespace linalg::cuda
