// The CUDA back end: one device, its two pools and its kernels.
#include "core/backend/backend.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/backend/composed/stages.h"
#include "core/backend/module.h"
#include "core/cuda/cusolver/solver.h"
#include "core/cuda/device.h"
#include "core/cuda/device_pool.h"
#include "core/cuda/fuser.h"
#include "core/cuda/operations.h"
#include "core/cuda/pinned_pool.h"
#include "core/cuda/stream.h"
#include "core/cuda/support.h"
#include "core/cuda/tuning.h"
#include "core/cuda/vendor.h"
#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

// Filled while the module loads.
std::vector<void (*)(const Registry&)>& Registered() {
  static std::vector<void (*)(const Registry&)> registered;
  return registered;
}

class CudaBackend final : public Backend {
 public:
  static absl::StatusOr<std::unique_ptr<Backend>> Create(const BackendConfig& config) {
    std::vector<std::string> warnings = DropPrecisionOverrides();
    LINALG_ASSIGN_OR_RETURN(const Device device, Device::Open(config.device_index));
    auto backend = std::make_unique<CudaBackend>(device, config.staging_bytes);
    LINALG_ASSIGN_OR_RETURN(backend->device_pool_,
                            DevicePool::Create(backend->device_, config.device_memory_bytes, config.host_memory_bytes));

    const int64_t memory_bytes = backend->device_pool_->promised_bytes();
    if (memory_bytes < config.device_memory_bytes) {
      warnings.push_back(fmt::format("{} of device memory was asked for, but the GPU can spare only {}",
                                     FormatBytes(config.device_memory_bytes), FormatBytes(memory_bytes)));
    }
    const Version blas = BlasVersion();
    const Version solver = SolverVersion();
    for (std::string& warning : BlasWarnings(device.traits().capability, blas)) warnings.push_back(std::move(warning));
    std::string compiler_name;
    if (config.fuses) {
      absl::StatusOr<jit::Compiler> compiler = OpenCompiler(device);
      if (compiler.ok()) {
        compiler_name = compiler->name() + ", ";
        backend->fuser_ = MakeFuser(backend->device_, *std::move(compiler), config);
      } else {
        warnings.push_back(
            fmt::format("without NVRTC, the GPU's steps run unfused: {}", std::string(compiler.status().message())));
      }
    }
    backend->info_ = {
        .description = device.name(),
        .device_memory_bytes = memory_bytes,
        .streams = tuning::kStreams,
        .tile_flops = tuning::kTileFlops,
        .tile_bytes = tuning::kTileBytes,
        .libraries = fmt::format("cuBLAS {}.{}.{}, cuSOLVER {}.{}.{}, {}{}", blas.major, blas.minor, blas.patch,
                                 solver.major, solver.minor, solver.patch, compiler_name, DescribeRuntime()),
        .warnings = std::move(warnings)};
    return backend;
  }

  CudaBackend(Device device, int64_t staging_bytes) : device_(std::move(device)), pinned_pool_(device_, staging_bytes) {
    for (const auto add : Registered()) add({kernels_, device_, launch_limiter_, solvers_});
    ComposeDecompositions(kernels_);
    ComposeMatrixFunctions(kernels_);
  }

  // For the members' destructors.
  ~CudaBackend() override { device_.MakeCurrent().IgnoreError(); }

  const BackendInfo& info() const override { return info_; }
  const KernelTable& kernels() const override { return kernels_; }
  Fuser* fuser() override { return fuser_.get(); }

  absl::StatusOr<Buffer> Allocate(int64_t bytes) override { return device_pool_->Allocate(bytes); }
  absl::StatusOr<Buffer> AllocateStaging(int64_t bytes) override { return pinned_pool_.Allocate(bytes); }

  absl::StatusOr<Buffer> Pin(const Buffer& host) override {
    LINALG_RETURN_IF_ERROR(device_.MakeCurrent());
    LINALG_RETURN_IF_ERROR(
        Check(cudaHostRegister(host.data(), host.size(), cudaHostRegisterDefault), "pinning memory"));
    const auto unpin = [this, host](std::byte* data) {
      // A failure here is a lost device, which the next call reports.
      device_.MakeCurrent().IgnoreError();
      Check(cudaHostUnregister(data)).IgnoreError();
    };
    return Buffer({host.data(), unpin}, host.size());
  }

  absl::StatusOr<std::unique_ptr<DeviceStream>> CreateStream(StreamPriority priority) override {
    return CudaStream::Create(device_, priority);
  }

 private:
  Device device_;
  PinnedPool pinned_pool_;
  std::unique_ptr<DevicePool> device_pool_;
  CooperativeLaunchLimiter launch_limiter_;
  Solvers solvers_{device_};
  KernelTable kernels_;
  std::unique_ptr<Fuser> fuser_;
  BackendInfo info_;
};

}  // namespace

Registration::Registration(void (*add)(const Registry&)) { Registered().push_back(add); }

}  // namespace linalg::cuda

linalg::Backend* linalgd_create_backend(const char* build_id, const linalg::BackendConfig* config, char* error,
                                        size_t error_size) {
  return linalg::CreateBackendOrExplain(linalg::cuda::CudaBackend::Create, build_id, config, error, error_size);
}
