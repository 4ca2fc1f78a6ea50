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

// Whether the code itself tells that only this request was at fault.
bool IsRefusal(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation:
    case cudaErrorInvalidValue:
    case cudaErrorInvalidConfiguration:
    case cudaErrorLaunchOutOfResources:
    case cudaErrorCooperativeLaunchTooLarge:
    case cudaErrorNotSupported:
      return true;
    default:
      return false;
  }
}

// Whether the current device fails to record an event, on a stream that waits for no other. One that fell off the bus,
// or slept through a suspend, gives codes that CUDA does not call sticky.
bool FailsProbe() {
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (error == cudaSuccess) error = cudaEventCreate(&event);
  if (error == cudaSuccess) error = cudaEventRecord(event, stream);
  if (error == cudaSuccess) error = cudaEventSynchronize(event);
  if (event != nullptr) cudaEventDestroy(event);
  if (stream != nullptr) cudaStreamDestroy(stream);
  cudaGetLastError();
  return error != cudaSuccess && !IsRefusal(error);
}

absl::Status LibraryError(const char* library, int status, std::string_view doing, bool out_of_memory, bool refused) {
  // They report a lost device as some failure of their own, so ask the device.
  if (const cudaError_t state = cudaStreamQuery(nullptr); IsSticky(state)) return Check(state, doing);
  const auto fail = [&](Reason reason, const char* cause) {
    return Error(reason, "{} failed while {}: {} (status {})", library, doing, cause, status);
  };
  if (out_of_memory) return fail(Reason::kOutOfMemory, "out of memory");
  if (!refused && FailsProbe()) return fail(Reason::kDeviceLost, "the GPU no longer answers");
  return fail(Reason::kInternal, "the call was refused");
}

}  // namespace

absl::Status Check(cudaError_t error, std::string_view doing) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or this thread's next launch would report it again.
  const bool lost = IsSticky(error) || (!IsRefusal(error) && FailsProbe());
  const Reason reason = lost                                 ? Reason::kDeviceLost
                        : error == cudaErrorMemoryAllocation ? Reason::kOutOfMemory
                                                             : Reason::kInternal;
  return Error(reason, "CUDA failed while {}: {} ({})", doing, cudaGetErrorString(error), cudaGetErrorName(error));
}

absl::Status Check(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return LibraryError("cuBLAS", status, doing, /*out_of_memory=*/status == CUBLAS_STATUS_ALLOC_FAILED,
                      /*refused=*/status == CUBLAS_STATUS_INVALID_VALUE || status == CUBLAS_STATUS_NOT_SUPPORTED);
}

absl::Status Check(cusolverStatus_t status, std::string_view doing) {
  if (status == CUSOLVER_STATUS_SUCCESS) return absl::OkStatus();
  return LibraryError("cuSOLVER", status, doing, /*out_of_memory=*/status == CUSOLVER_STATUS_ALLOC_FAILED,
                      /*refused=*/status == CUSOLVER_STATUS_INVALID_VALUE || status == CUSOLVER_STATUS_NOT_SUPPORTED);
}

}  // namespace linalg::cuda
