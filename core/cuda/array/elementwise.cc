// The operations that are one launch each, straight from the operands' strides.
#include "core/cuda/array/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/status.h"
#include "core/ops/products/dgmm.h"

namespace linalg::cuda {
namespace {

absl::Status Add(cudaStream_t stream, const KernelCall& call) {
  return Check(LaunchAdd(stream, call.count, call.operands[0], call.operands[1], call.operands[2], call.operands[3],
                         call.results[0]));
}

absl::Status Astype(cudaStream_t stream, const KernelCall& call) {
  return Check(LaunchConvert(stream, call.count, call.operands[0], call.results[0]));
}

absl::Status Copy(cudaStream_t stream, const KernelCall& call) {
  return Check(LaunchCopy(stream, call.count, call.operands[0], call.results[0]));
}

absl::Status Dgmm(cudaStream_t stream, const KernelCall& call) {
  MatrixBatch repeated = call.operands[1];
  repeated.col_stride = 0;
  if (DgmmSide(*call.attributes) == Side::kRight) repeated = repeated.Transposed();
  return Check(LaunchMultiply(stream, call.count, call.operands[0], repeated, call.results[0]));
}

absl::Status Trace(cudaStream_t stream, const KernelCall& call) {
  return Check(LaunchTrace(stream, call.count, call.operands[0], call.results[0]));
}

absl::Status Kron(cudaStream_t stream, const KernelCall& call) {
  return Check(LaunchKron(stream, call.count, call.operands[0], call.operands[1], call.results[0]));
}

const Registration kKernels([](const Registry& registry) {
  registry.Add("add", Add);
  registry.Add("astype", Astype);
  registry.Add("copy", Copy);
  registry.Add("dgmm", Dgmm);
  registry.Add("trace", Trace);
  registry.Add("kron", Kron);
});

}  // namespace
}  // namespace linalg::cuda
