#include "core/cuda/fuser.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

#include "core/cuda/jit/cubin_folder.h"
#include "core/cuda/jit/kernel_cache.h"
#include "core/cuda/jit/source.h"
#include "core/cuda/jit/tuning.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/tensor/error.h"
#include "core/tensor/rounding.h"

namespace linalg::cuda {

struct jit::Module {
  Owned<cudaLibrary_t, cudaLibraryUnload> library;
  cudaKernel_t items = nullptr;
  cudaKernel_t totals = nullptr;
};

namespace {

using jit::Module;

constexpr size_t kFixedArguments = 5;  // As the device's Arguments has them.
constexpr size_t kMostArguments = 4096 / sizeof(int64_t) - kFixedArguments;
constexpr int kBuildAttempts = 3;
constexpr int kTotalsThreads = 256;
constexpr int64_t kBlockWarps = jit::kBlockThreads / jit::kWarp;

class GeneratedKernel final : public FusedKernel {
 public:
  GeneratedKernel(const Device& device, jit::KernelCache& cache, const jit::KernelLayout& layout,
                  jit::KernelSource source)
      : device_(device),
        cache_(cache),
        source_(std::move(source)),
        items_(layout.group.items),
        items_per_block_(layout.items_per_block()),
        shared_bytes_(layout.shared_bytes()),
        warp_scratch_bytes_(layout.warp_scratch_bytes),
        stays_resident_(layout.block_bytes > 0 || source_.totals > 0),
        most_blocks_(std::min(BlocksFor(items_), device.processors() * layout.resident_warps / kBlockWarps)) {
    const double item_seconds =
        std::max(layout.item_seconds, layout.group.bytes / items_ / jit::tuning::kBytesPerSecond);
    const auto slices = static_cast<int64_t>(items_ * item_seconds / jit::tuning::kLaunchSliceSeconds) + 1;
    slice_items_ = RoundUp(CeilDiv(items_, slices), items_per_block_);
    // A back end's tile takes about two slices' time.
    tiles_per_item_ = item_seconds / jit::tuning::kLaunchSliceSeconds / 2;
  }

  State Prepare(const std::string& caller, std::chrono::milliseconds patience) override {
    if (is_ready_.load(std::memory_order_acquire)) return State::kReady;
    jit::KernelCache::Found found = cache_.Find(source_.text, caller, patience);
    if (found.state != State::kReady) return found.state;
    const std::lock_guard lock(mutex_);
    if (is_ready_) return State::kReady;
    int blocks = 0;
    if (!device_.MakeCurrent().ok() ||
        !Check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, found.module->items, jit::kBlockThreads,
                                                             shared_bytes_))
             .ok() ||
        blocks == 0) {
      return State::kFailed;
    }
    module_ = std::move(found.module);
    resident_blocks_ = std::min(most_blocks_, int64_t{blocks} * device_.processors());
    is_ready_.store(true, std::memory_order_release);
    return State::kReady;
  }

  int64_t scratch_bytes() const override { return most_blocks_ * kBlockWarps * warp_scratch_bytes_; }

  absl::Status Run(DeviceStream& stream, const FusedCall& call) const override {
    LINALG_RETURN_IF_ERROR(device_.MakeCurrent());
    const auto address = [](const void* pointer) { return reinterpret_cast<int64_t>(pointer); };
    const IndexGuard& guard = call.common.index_guard;
    absl::InlinedVector<int64_t, 64> words = {0, 0, address(call.common.scratch), address(guard.first), guard.step};
    static_assert(offsetof(BadIndex, step) == 0);
    for (const jit::Argument& argument : source_.arguments) {
      words.push_back(argument.value + (argument.buffer ? address(call.buffers[*argument.buffer]) : 0));
    }
    const auto launch = [&](cudaKernel_t kernel, int64_t blocks, int threads, int64_t shared_bytes) {
      void* parameter = words.data();
      return Check(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), &parameter, shared_bytes,
                                    static_cast<CudaStream&>(stream)));
    };
    for (int64_t begin = 0; begin < items_; begin += slice_items_) {
      const int64_t count = std::min(slice_items_, items_ - begin);
      LINALG_RETURN_IF_ERROR(call.allow(count * tiles_per_item_));
      words[0] = begin;
      words[1] = begin + count;
      LINALG_RETURN_IF_ERROR(launch(module_->items, stays_resident_ ? resident_blocks_ : BlocksFor(count),
                                    jit::kBlockThreads, shared_bytes_));
    }
    words[1] = resident_blocks_ * kBlockWarps;
    return source_.totals > 0 ? launch(module_->totals, source_.totals, kTotalsThreads, 0) : absl::OkStatus();
  }

 private:
  int64_t BlocksFor(int64_t items) const { return CeilDiv(items, items_per_block_); }

  const Device& device_;
  jit::KernelCache& cache_;
  jit::KernelSource source_;
  int64_t items_;
  int64_t items_per_block_;
  int64_t shared_bytes_;
  int64_t warp_scratch_bytes_;
  bool stays_resident_;  // Its blocks loop over the items, since they keep totals or shared operands.
  int64_t most_blocks_;
  int64_t slice_items_ = 0;
  double tiles_per_item_ = 0;

  std::mutex mutex_;
  std::atomic<bool> is_ready_ = false;  // The rest is set.
  std::shared_ptr<const Module> module_;
  int64_t resident_blocks_ = 0;
};

class CudaFuser final : public Fuser {
 public:
  CudaFuser(const Device& device, jit::Compiler compiler, const BackendConfig& config)
      : device_(device),
        compiler_(std::move(compiler)),
        warn_(config.warn),
        cache_(std::bind_front(&CudaFuser::Build, this), {.threads = std::clamp(config.threads / 4, 1, 4)}) {
    if (!config.kernel_cache.empty()) folder_.emplace(config.kernel_cache);
  }

  bool Takes(const fusion::Node& node) const override { return jit::IsSupported(node); }
  bool compiles() const override { return true; }

  std::unique_ptr<FusedKernel> Fuse(const fusion::Group& group) override {
    const std::optional<jit::KernelLayout> layout = jit::ChooseLayout(group, most_shared_bytes());
    if (!layout || !jit::Pays(*layout)) return nullptr;
    jit::KernelSource source = jit::GenerateSource(*layout);
    if (source.arguments.size() > kMostArguments) return nullptr;
    return std::make_unique<GeneratedKernel>(device_, cache_, *layout, std::move(source));
  }

 private:
  int64_t most_shared_bytes() const { return device_.shared_bytes() / 2; }

  std::shared_ptr<const Module> Build(const std::string& source, const std::stop_token& stop) const {
    absl::StatusOr<std::shared_ptr<const Module>> module = CompileAndLoad(source, stop);
    // A failure is final, so that a caller gets equal bits. But a process or memory may be lacking only for a moment.
    for (int attempt = 1; attempt < kBuildAttempts && !module.ok() && !stop.stop_requested(); ++attempt) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      module = CompileAndLoad(source, stop);
    }
    if (module.ok()) return *std::move(module);
    if (!stop.stop_requested())
      warn_(fmt::format("a group of steps will run unfused: {}", std::string(module.status().message())));
    return nullptr;
  }

  absl::StatusOr<std::shared_ptr<const Module>> CompileAndLoad(const std::string& source,
                                                               const std::stop_token& stop) const {
    const std::string key = compiler_.identity() + source;
    std::optional<std::string> cubin = folder_ ? folder_->Find(key) : std::nullopt;
    if (!cubin) {
      LINALG_ASSIGN_OR_RETURN(cubin, compiler_.Compile(source, stop));
      const absl::Status saved = folder_ ? folder_->Add(key, *cubin) : absl::OkStatus();
      if (!saved.ok()) warn_(std::string(saved.message()));
    }
    constexpr std::string_view kLoading = "loading a kernel";
    LINALG_RETURN_IF_ERROR(device_.MakeCurrent());
    cudaLibrary_t library = nullptr;
    LINALG_RETURN_IF_ERROR(
        Check(cudaLibraryLoadData(&library, cubin->data(), nullptr, nullptr, 0, nullptr, nullptr, 0), kLoading));
    auto module = std::make_shared<Module>();
    module->library.reset(library);
    LINALG_RETURN_IF_ERROR(Check(cudaLibraryGetKernel(&module->items, library, jit::kItemsKernel), kLoading));
    LINALG_RETURN_IF_ERROR(Check(cudaFuncSetAttribute(module->items, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                      static_cast<int>(most_shared_bytes())),
                                 kLoading));
    if (source.find(fmt::format("void {}(", jit::kTotalsKernel)) != std::string::npos) {
      LINALG_RETURN_IF_ERROR(Check(cudaLibraryGetKernel(&module->totals, library, jit::kTotalsKernel), kLoading));
    }
    return module;
  }

  const Device& device_;
  jit::Compiler compiler_;
  std::function<void(const std::string&)> warn_;
  std::optional<jit::CubinFolder> folder_;
  jit::KernelCache cache_;  // Last, since its threads use the others.
};

}  // namespace

absl::StatusOr<jit::Compiler> OpenCompiler(const Device& device) {
  Dl_info module{};
  dladdr(reinterpret_cast<void*>(&OpenCompiler), &module);
  const Version capability = device.traits().capability;
  return jit::Compiler::Open(std::filesystem::path(module.dli_fname).replace_filename("linalgd-nvrtc"),
                             10 * capability.major + capability.minor);
}

std::unique_ptr<Fuser> MakeFuser(const Device& device, jit::Compiler compiler, const BackendConfig& config) {
  return std::make_unique<CudaFuser>(device, std::move(compiler), config);
}

}  // namespace linalg::cuda
