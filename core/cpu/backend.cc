// The CPU back end and its module's entry point.
#include <cstring>
#include <map>
#include <memory>

#include "core/backend/composed/stages.h"
#include "core/backend/in_double.h"
#include "core/backend/module.h"
#include "core/cpu/block_cache.h"
#include "core/cpu/fusion/fuser.h"
#include "core/cpu/kernels.h"
#include "core/cpu/simd.h"
#include "core/cpu/thread_pool.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::cpu {
namespace {

constexpr int kMostThreads = 4096;

// Filled while the module loads.
auto& TeamKernels() {
  static std::map<KernelTable::key_type, TeamKernel> kernels;
  return kernels;
}

// All work is done by the time a method returns.
class CpuStream final : public DeviceStream {
 public:
  absl::Status Copy(std::byte* destination, const std::byte* source, int64_t bytes) override {
    if (bytes > 0) std::memcpy(destination, source, bytes);
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<IndexFault>> FindIndexFault(const MatrixBatch& indices, int64_t count, int64_t lowest,
                                                           int64_t highest) override {
    if (indices.item_stride == 0) count = std::min<int64_t>(count, 1);
    for (int64_t item = 0; item < count; ++item) {
      const auto vector = Matrix<const int32_t>::Item(indices, item);
      for (int64_t position = 0; position < vector.rows; ++position) {
        const int64_t value = vector(position, 0);
        if (value < lowest || value > highest) return IndexFault{item, position, value};
      }
    }
    return std::nullopt;
  }

  absl::Status Wait() override { return absl::OkStatus(); }
};

// Host memory that runs out is an error like any other.
template <class Make>
auto Allocating(const Make& make) -> decltype(make()) {
  try {
    return make();
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, bool fuses)
      : pool_(threads),
        info_{.description = fmt::format("Eigen and Highway ({}), {} thread{}", hwy::TargetName(HWY_STATIC_TARGET),
                                         threads, threads == 1 ? "" : "s"),
              .streams = threads,
              .tile_flops = kTileFlops * threads,
              .tile_bytes = kTileBytes * threads} {
    for (const auto& [key, kernel] : TeamKernels()) Adopt(kernel, kernels_[key]);
    ComposeDecompositions(kernels_);
    ComposeMatrixFunctions(kernels_);
    ComputeInDouble(kernels_, "det", kWidenedBytes * threads);
    ComputeInDouble(kernels_, "slogdet", kWidenedBytes * threads);
    if (fuses) fuser_ = MakeFuser(pool_, std::make_unique<CpuBackend>(1, /*fuses=*/false));
  }

  const BackendInfo& info() const override { return info_; }
  const KernelTable& kernels() const override { return kernels_; }
  Fuser* fuser() override { return fuser_.get(); }

  absl::StatusOr<Buffer> Allocate(int64_t bytes) override {
    return Allocating([&] { return blocks_.Allocate(bytes); });
  }

  absl::StatusOr<Buffer> AllocateStaging(int64_t bytes) override { return Allocate(bytes); }

  absl::StatusOr<std::unique_ptr<DeviceStream>> CreateStream(StreamPriority /*priority*/) override {
    return Allocating([]() -> absl::StatusOr<std::unique_ptr<DeviceStream>> { return std::make_unique<CpuStream>(); });
  }

 private:
  void Adopt(TeamKernel kernel, Kernel& entry) {
    entry.run = [this, kernel](DeviceStream& stream, const KernelCall& call) {
      return pool_.Run(stream.tenant, call.check_stop, [&](Team& team) { kernel.run(team, call); });
    };
    if (kernel.scratch_bytes != nullptr) entry.scratch_bytes = std::bind_front(kernel.scratch_bytes, pool_.threads());
  }

  BlockCache blocks_;
  ThreadPool pool_;
  BackendInfo info_;
  KernelTable kernels_;
  std::unique_ptr<Fuser> fuser_;
};

absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(const BackendConfig& config) {
  if (config.threads < 1 || config.threads > kMostThreads) {
    return Error(Reason::kInvalidParameter, "threads must be from 1 to {}, but is {}", kMostThreads, config.threads);
  }
  return std::make_unique<CpuBackend>(config.threads, config.fuses);
}

}  // namespace

void Register(std::string_view operation, DType dtype, TeamKernel kernel) {
  TeamKernels()[{OperationNamed(operation).name, dtype}] = kernel;
}

}  // namespace linalg::cpu

linalg::Backend* linalgd_create_backend(const char* build_id, const linalg::BackendConfig* config, char* error,
                                        size_t error_size) {
  return linalg::CreateBackendOrExplain(linalg::cpu::CreateCpuBackend, build_id, config, error, error_size);
}
