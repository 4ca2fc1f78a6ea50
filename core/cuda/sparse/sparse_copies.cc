// sparse_to_dense and sparse_repack.
#include "core/cuda/array/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/sparse/sparse_batch.h"
#include "core/cuda/status.h"

namespace linalg::cuda {
namespace {

class ToDense {
 public:
  ToDense(const KernelCall& call, Scratch& /*scratch*/) : call_(call) {}

  absl::Status Run(CudaStream& stream) const {
    LINALG_RETURN_IF_ERROR(Check(LaunchScale(stream, call_.count, 0, {.present = false}, call_.results[0])));
    return Check(LaunchPlaceEntries(stream, SparseOperandOf(call_), call_.results[0]));
  }

 private:
  const KernelCall& call_;
};

class Repack {
 public:
  Repack(const KernelCall& call, Scratch& scratch)
      : call_(call), origins_(scratch.Take<int32_t>(call.patterns[1].stored)) {}

  absl::Status Run(CudaStream& stream) const {
    return Check(LaunchRepack(stream, SparseOperandOf(call_), PatternOf(call_, 1), origins_, call_.results[0]));
  }

 private:
  const KernelCall& call_;
  int32_t* origins_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<AfterSumming<ToDense>>("sparse_to_dense");
  registry.Add<AfterSumming<Repack>>("sparse_repack");
});

}  // namespace
}  // namespace linalg::cuda
