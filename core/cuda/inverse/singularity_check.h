#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/inverse/conditioning.h"
#include "core/cuda/stream.h"

namespace linalg::cuda {

// The last stage of a solve or an inverse, which completes `info` as core/ops/solvers/conditioning.h decides. A
// broadcast matrix is checked once.
class SingularityCheck {
 public:
  SingularityCheck(int64_t count, const FactoredMatrices& matrices, Screen screen, Scratch& scratch);

  absl::Status Run(CudaStream& stream, const MatrixBatch& info) const;

 private:
  int64_t count_, distinct_;
  FactoredMatrices matrices_;
  Screen screen_;
  std::byte* memory_;
};

// Of lu_solve or cholesky_solve. As a stage of another operation, which checks for itself, they get an `info` that is
// only scratch and is marked absent.
inline bool ChecksSingularity(const KernelCall& call) { return call.results[1].present; }

}  // namespace linalg::cuda
