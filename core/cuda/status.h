// The vendor's result codes as errors with reasons.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolver_common.h>

#include <string_view>

#include "absl/status/status.h"

namespace linalg::cuda {

// kOutOfMemory fails one call, kDeviceLost means that every later call will fail too, and the rest is kInternal.
// `doing` completes "... failed while".
absl::Status Check(cudaError_t error, std::string_view doing = "queueing work");
absl::Status Check(cublasStatus_t status, std::string_view doing);
absl::Status Check(cusolverStatus_t status, std::string_view doing);

}  // namespace linalg::cuda
