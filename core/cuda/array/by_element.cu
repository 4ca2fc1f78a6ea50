#include "core/algorithms/element_steps.h"
#include "core/cuda/array/launchers.h"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/numbers.cuh"

namespace linalg::cuda {

cudaError_t LaunchByElement(cudaStream_t stream, int64_t count, const MatrixBatch& domain,
                            const algorithms::ElementCall& call) {
  return WithNumber(domain.dtype, [&]<class T>() {
    return ForEach(stream, Elements(count, domain), algorithms::ElementSteps<T>{call});
  });
}

}  // namespace linalg::cuda
