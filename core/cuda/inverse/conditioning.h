// The stages of core/ops/solvers/conditioning.h, on the terms of launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/ops/solvers/conditioning.h"
#include "core/tensor/host_device.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// Square matrices that are not empty. Either `a` or `factors` may be absent, the latter only up to
// tuning::kLargestSmallLu rows. Of Cholesky's, only the lower triangles are read. `pivots` are LU's, if both are
// present. Both may be replaced by a better factorization, and then `x` is solved again if it is present.
struct FactoredMatrices {
  const MatrixBatch& any() const { return a.present ? a : factors; }

  bool cholesky = false;
  MatrixBatch a = AbsentBatch();
  MatrixBatch factors = AbsentBatch();
  MatrixBatch pivots = AbsentBatch();
  MatrixBatch b = AbsentBatch();  // Absent for an inverse.
  MatrixBatch x = AbsentBatch();
  int64_t solutions_per_matrix = 1;  // Items of x.
};

int64_t ConditioningBytes(int64_t count, const FactoredMatrices& matrices);

// What a kernel has done of the screen as it wrote `info`.
enum class Screen {
  kNone,
  kBounded,  // It wrote InfoUnscreened() for the items that a bound on the sums does not clear.
  kDone,     // It wrote InfoNearlySingular() for the suspects. Only the kernels for small matrices do.
};

// A pivot above this fraction of the sum of the magnitudes in its column of U is not suspect. Partial pivoting keeps
// the magnitude of L's entries within 1, or 2 if they are complex, and the screen pads them.
template <class Real>
LINALG_HOST_DEVICE constexpr Real ClearingFraction(int64_t order, bool complex) {
  return ((complex ? 2 : 1) + conditioning::kMultiplierPadding<Real>)*conditioning::SuspectFraction<Real>(order);
}

// It stands for 0, and only until LaunchSingularityCheck().
LINALG_HOST_DEVICE constexpr int32_t InfoUnscreened(int64_t order) { return static_cast<int32_t>(order + 2); }

// Completes the screen, and gives the suspects their final `info`. `memory` has ConditioningBytes().
cudaError_t LaunchSingularityCheck(cudaStream_t stream, int processors, int64_t count, const FactoredMatrices& matrices,
                                   Screen so_far, const MatrixBatch& info, std::byte* memory);

}  // namespace linalg::cuda
