#pragma once

#include "core/cuda/common/grid.cuh"
#include "core/cuda/lu/launchers.h"

namespace linalg::cuda {

// A square as wide as a panel, in shared memory. An odd number of packs to a column spreads them over the banks.
template <class T>
struct PanelSquare {
  __device__ T& operator()(int i, int j) { return reinterpret_cast<T*>(columns[j])[i]; }

  Pack<T> columns[kPanelWidth][kPanelWidth / Pack<T>::kWidth + 1];
};

}  // namespace linalg::cuda
