// A stand-in for the CUDA back end, whose allocations or launches fail while a file exists.
#include <cstdlib>
#include <filesystem>

#include "core/engine/backend_loader.h"
#include "core/ops/module.h"
#include "core/tensor/error.h"
#include "tests/core/fake_gpu.h"

namespace linalg::test {
namespace {

absl::Status FailIfAsked(const char* file, Reason reason) {
  const char* folder = std::getenv("FAULT_FOLDER");
  const bool asked = folder != nullptr && std::filesystem::exists(std::filesystem::path(folder) / file);
  return asked ? Error(reason, "an injected fault") : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Backend>> Create(const BackendConfig& config) {
  LINALG_ASSIGN_OR_RETURN(std::unique_ptr<Backend> cpu, LoadBackend("cpu", config));
  auto gpu = std::make_unique<FakeGpu>(std::move(cpu), 64 << 20);
  gpu->on_allocate = [] { return FailIfAsked("out-of-memory", Reason::kOutOfMemory); };
  gpu->on_launch = [] { return FailIfAsked("lost", Reason::kDeviceLost); };
  return gpu;
}

}  // namespace
}  // namespace linalg::test

linalg::Backend* linalgd_create_backend(const char* build_id, const linalg::BackendConfig* config, char* error,
                                        size_t error_size) {
  return linalg::CreateBackendOrExplain(linalg::test::Create, build_id, config, error, error_size);
}
