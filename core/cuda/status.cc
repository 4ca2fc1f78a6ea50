#include "core/cuda/status.h"

#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

bool IsSticky(cudaError_t error) {
  switch (error) {
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorContained:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorMpsClientTerminated:
    case cudaErrorExternalDevice:
      return true;
    default:
      return false;
  }
}

}  // namespace

absl::Status Check(cudaError_t error, std::string_view doing) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or this thread's next launch would report it again.
  const Reason reason = IsSticky(error)                      ? Reason::kDeviceLost
                        : error == cudaErrorMemoryAllocation ? Reason::kOutOfMemory
                                                             : Reason::kInternal;
  return Error(reason, "CUDA failed while {}: {} ({})", doing, cudaGetErrorString(error), cudaGetErrorName(error));
}

absl::Status Check(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  // It reports a lost device as some failure of its own, so ask the device.
  if (const cudaError_t state = cudaStreamQuery(nullptr); IsSticky(state)) return Check(state, doing);
  const bool out_of_memory = status == CUBLAS_STATUS_ALLOC_FAILED;
  return Error(out_of_memory ? Reason::kOutOfMemory : Reason::kInternal, "cuBLAS failed while {}: {} (status {})",
               doing, out_of_memory ? "out of memory" : "the call was refused", static_cast<int>(status));
}

}  // namespace linalg::cuda
