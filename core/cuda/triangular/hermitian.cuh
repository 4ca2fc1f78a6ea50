// An element of the Hermitian matrix that has a given lower triangle.
#pragma once

#include "core/cuda/common/grid.cuh"

namespace linalg::cuda {

template <class T>
struct HermitianElement {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    const T stored = lower.Load(Place<Index>{at.t, max(at.i, at.j), min(at.i, at.j)});
    return at.i == at.j ? MakeReal<T>(RealPartOf(stored)) : ConjugateIf(at.i < at.j, stored);
  }

  Batch<T> lower;
};

}  // namespace linalg::cuda
