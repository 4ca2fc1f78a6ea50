// The two stages of core/ops/conditioning.h, on the terms of launchers.h. Also included by .cu files, so C++17.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// Square matrices that are not empty. Either `a` or `factors` may be absent, the latter only up to
// tuning::kLargestSmallLu rows. Of Cholesky's, only the lower triangles are read. `pivots` are LU's, if both are
// present.
struct FactoredMatrices {
  const MatrixBatch& any() const { return a.present ? a : factors; }

  bool cholesky = false;
  MatrixBatch a = AbsentBatch();
  MatrixBatch factors = AbsentBatch();
  MatrixBatch pivots = AbsentBatch();
};

// Of the working memory that both launches share.
int64_t ConditioningBytes(int64_t count, const FactoredMatrices& matrices);

// Sets `info` to InfoNearlySingular() where it is 0 and a pivot is suspect. The kernels for small matrices do so too.
cudaError_t LaunchScreenPivots(cudaStream_t stream, int64_t count, const FactoredMatrices& matrices,
                               const MatrixBatch& info, std::byte* memory);

// Sets it back to 0 for the items that prove not to be singular.
cudaError_t LaunchConfirmSingular(cudaStream_t stream, int64_t count, const FactoredMatrices& matrices,
                                  const MatrixBatch& info, std::byte* memory);

}  // namespace linalg::cuda
