// The operations that are one launch each, straight from the operands' strides.
#include "core/backend/composed/stages.h"
#include "core/cuda/array/launchers.h"
#include "core/cuda/operations.h"
#include "core/ops/products/dgmm.h"

namespace linalg::cuda {
namespace {

const Registration kKernels([](const Registry& registry) {
  registry.Add("add", [](cudaStream_t stream, const KernelCall& call) {
    return LaunchAdd(stream, call.count, call.operands[0], call.operands[1], call.operands[2], call.operands[3],
                     call.results[0]);
  });
  registry.Add("astype", [](cudaStream_t stream, const KernelCall& call) {
    return LaunchConvert(stream, call.count, call.operands[0], call.results[0]);
  });
  registry.Add("by_element", [](cudaStream_t stream, const KernelCall& call) {
    return LaunchByElement(stream, call.count, call.operands[0], ElementCallOf(call));
  });
  registry.Add("copy", [](cudaStream_t stream, const KernelCall& call) {
    return LaunchCopy(stream, call.count, call.operands[0], call.results[0]);
  });
  registry.Add("dgmm", [](cudaStream_t stream, const KernelCall& call) {
    MatrixBatch repeated = call.operands[1];
    repeated.col_stride = 0;
    if (DgmmSide(*call.attributes) == Side::kRight) repeated = repeated.Transposed();
    return LaunchMultiply(stream, call.count, call.operands[0], repeated, call.results[0]);
  });
  registry.Add("trace", [](cudaStream_t stream, const KernelCall& call) {
    return LaunchTrace(stream, call.count, call.operands[0], call.results[0]);
  });
  registry.Add("kron", [](cudaStream_t stream, const KernelCall& call) {
    return LaunchKron(stream, call.count, call.operands[0], call.operands[1], call.results[0]);
  });
});

}  // namespace
}  // namespace linalg::cuda
