// SortedPairs as CUB takes them.
#pragma once

#include <cub/util_type.cuh>

#include "core/cuda/array/sort_launchers.h"

namespace linalg::cuda {

// Calls sort(keys, positions) with CUB's double buffers, and notes the side that it leaves both on.
template <class Sort>
cudaError_t WithDoubleBuffers(SortedPairs& pairs, const Sort& sort) {
  const auto with = [&]<class Key>() {
    cub::DoubleBuffer<Key> keys(reinterpret_cast<Key*>(pairs.keys[0]), reinterpret_cast<Key*>(pairs.keys[1]));
    cub::DoubleBuffer<uint32_t> positions(pairs.positions[0], pairs.positions[1]);
    keys.selector = positions.selector = pairs.side;
    const cudaError_t error = sort(keys, positions);
    if (pairs.workspace != nullptr) pairs.side = keys.selector;
    return error;
  };
  return pairs.key_bytes() == 8 ? with.template operator()<uint64_t>() : with.template operator()<uint32_t>();
}

}  // namespace linalg::cuda
