// The whole of a Hermitian matrix, from one triangle.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/triangular/hermitian.cuh"
#include "core/cuda/triangular/launchers.h"

namespace linalg::cuda {

cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                                    const MatrixBatch& to) {
  return WithDeviceScalar<kFullPrecisionDTypes>(to.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, to, {from}, HermitianElement<T>{from});
  });
}

}  // namespace linalg::cuda
