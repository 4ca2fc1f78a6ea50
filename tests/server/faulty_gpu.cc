// A stand-in for the CUDA back end, whose allocations or launches fail while a file exists.
#include <cstdlib>
#include <filesystem>

#include "core/backend/backend_loader.h"
#include "core/backend/module.h"
#include "core/tensor/error.h"
#include "tests/core/fake_gpu.h"

#ifdef LINALGD_CUDA
#include "core/cuda/status.h"
#endif

namespace linalg::test {
namespace {

// Where the build has CUDA, a fault begins as one of its error codes.
#ifdef LINALGD_CUDA
absl::Status OutOfMemory() { return cuda::Check(cudaErrorMemoryAllocation, "meeting an injected fault"); }
absl::Status Lost() { return cuda::Check(cudaErrorIllegalAddress, "meeting an injected fault"); }
#else
absl::Status OutOfMemory() { return Error(Reason::kOutOfMemory, "an injected fault"); }
absl::Status Lost() { return Error(Reason::kDeviceLost, "an injected fault"); }
#endif

bool IsAsked(const char* file) {
  const char* folder = std::getenv("FAULT_FOLDER");
  return folder != nullptr && std::filesystem::exists(std::filesystem::path(folder) / file);
}

absl::StatusOr<std::unique_ptr<Backend>> Create(const BackendConfig& config) {
  LINALG_ASSIGN_OR_RETURN(std::unique_ptr<Backend> cpu, LoadBackend("cpu", config));
  auto gpu = std::make_unique<FakeGpu>(std::move(cpu), 64 << 20);
  gpu->on_allocate = [] { return IsAsked("out-of-memory") ? OutOfMemory() : absl::OkStatus(); };
  gpu->on_launch = [] { return IsAsked("lost") ? Lost() : absl::OkStatus(); };
  return gpu;
}

}  // namespace
}  // namespace linalg::test

linalg::Backend* linalgd_create_backend(const char* build_id, const linalg::BackendConfig* config, char* error,
                                        size_t error_size) {
  return linalg::CreateBackendOrExplain(linalg::test::Create, build_id, config, error, error_size);
}
