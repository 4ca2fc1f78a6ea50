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

// A library reports a lost device as some failure of its own, so ask the device.
absl::Status LibraryFailure(std::string_view library, int code, bool out_of_memory, std::string_view doing) {
  if (const cudaError_t state = cudaStreamQuery(nullptr); IsSticky(state)) return Check(state, doing);
  return Error(out_of_memory ? Reason::kOutOfMemory : Reason::kInternal, "{} failed while {}: {} (status {})", library,
               doing, out_of_memory ? "out of memory" : "the call was refused", code);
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
  return LibraryFailure("cuBLAS", status, status == CUBLAS_STATUS_ALLOC_FAILED, doing);
}

absl::Status Check(cusolverStatus_t status, std::string_view doing) {
  if (status == CUSOLVER_STATUS_SUCCESS) return absl::OkStatus();
  return LibraryFailure("cuSOLVER", status, status == CUSOLVER_STATUS_ALLOC_FAILED, doing);
}

}  // namespace linalg::cuda
