// The whole of a Hermitian matrix, from one triangle.
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/solver_launchers.h"

namespace linalg::cuda {
namespace {

template <class T>
struct CompletedElement {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    const T stored = lower.Load(Place<Index>{at.t, max(at.i, at.j), min(at.i, at.j)});
    return at.i == at.j ? MakeReal<T>(RealPartOf(stored)) : ConjugateIf(at.i < at.j, stored);
  }

  Batch<T> lower;
};

}  // namespace

cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                                    const MatrixBatch& to) {
  return WithDeviceScalar<kFullPrecisionDTypes>(to.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, to, {from}, CompletedElement<T>{from});
  });
}

}  // namespace linalg::cuda
