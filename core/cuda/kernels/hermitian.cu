// The whole of a Hermitian matrix, from one triangle.
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/hermitian.cuh"
#include "core/cuda/kernels/solver_launchers.h"

namespace linalg::cuda {

cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                                    const MatrixBatch& to) {
  return WithDeviceScalar<kFullPrecisionDTypes>(to.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, to, {from}, HermitianElement<T>{from});
  });
}

}  // namespace linalg::cuda
