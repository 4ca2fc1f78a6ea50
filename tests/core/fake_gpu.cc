#include "tests/core/fake_gpu.h"

#include <sys/mman.h>

#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "core/tensor/error.h"

namespace linalg::test {
namespace {

constexpr int64_t kAddressBytes = 256 << 20;
constexpr int64_t kAlignment = 256;
constexpr int kPoison = 0xff;  // NaN as a float, and out of range as a pivot.

std::byte* Map(int protection) {
  void* start = mmap(nullptr, kAddressBytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  return static_cast<std::byte*>(start);
}

}  // namespace

class FakeGpu::FakeStream final : public DeviceStream {
 public:
  FakeStream(FakeGpu& gpu, std::unique_ptr<DeviceStream> inner) : gpu_(gpu), inner_(std::move(inner)) {}

  void Enqueue(std::function<absl::Status(DeviceStream&)> work) { queue_.push_back(std::move(work)); }

  absl::Status Copy(std::byte* destination, const std::byte* source, int64_t bytes) override {
    if (gpu_.OnDevice(destination) && !gpu_.OnDevice(source)) gpu_.bytes_in += bytes;
    if (gpu_.OnDevice(source) && !gpu_.OnDevice(destination)) gpu_.bytes_out += bytes;
    Enqueue([to = gpu_.Reachable(destination), from = gpu_.Reachable(source), bytes](DeviceStream& stream) {
      return stream.Copy(to, from, bytes);
    });
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<IndexFault>> FindIndexFault(const MatrixBatch& indices, int64_t count, int64_t lowest,
                                                           int64_t highest) override {
    if (!gpu_.OnDevice(indices.data)) return Error(Reason::kInternal, "the indices are not on the device");
    LINALG_RETURN_IF_ERROR(Wait());
    MatrixBatch reachable = indices;
    reachable.data = gpu_.Reachable(indices.data);
    return inner_->FindIndexFault(reachable, count, lowest, highest);
  }

  absl::Status Wait() override {
    absl::Status status;
    for (const auto& work : std::exchange(queue_, {})) status.Update(work(*inner_));
    return status;
  }

 private:
  FakeGpu& gpu_;
  std::unique_ptr<DeviceStream> inner_;
  std::vector<std::function<absl::Status(DeviceStream&)>> queue_;
};

FakeGpu::FakeGpu(std::unique_ptr<Backend> cpu, int64_t memory_bytes)
    : cpu_(std::move(cpu)),
      info_{.description = "a fake GPU",
            .device_memory_bytes = memory_bytes,
            .tile_flops = 1e9,
            .tile_bytes = kTileBytes},
      addresses_(Map(PROT_NONE)),
      contents_(Map(PROT_READ | PROT_WRITE)) {
  for (const auto& entry : cpu_->kernels()) {
    const Kernel* kernel = &entry.second;
    kernels_[entry.first] = {[this, kernel](DeviceStream& stream, const KernelCall& call) {
                               return Launch(*kernel, static_cast<FakeStream&>(stream), call);
                             },
                             kernel->scratch_bytes};
  }
}

FakeGpu::~FakeGpu() {
  munmap(addresses_, kAddressBytes);
  munmap(contents_, kAddressBytes);
}

absl::StatusOr<Buffer> FakeGpu::Allocate(int64_t bytes) {
  if (bytes == 0) return Buffer();
  if (on_allocate) LINALG_RETURN_IF_ERROR(on_allocate());
  const int64_t start = next_.fetch_add((bytes / kAlignment + 1) * kAlignment);
  if (start + bytes > kAddressBytes) return Error(Reason::kInternal, "the fake GPU has used up its addresses");
  return Tracked(addresses_ + start, bytes, Buffer());
}

absl::StatusOr<Buffer> FakeGpu::AllocateStaging(int64_t bytes) {
  if (bytes == 0) return Buffer();
  LINALG_ASSIGN_OR_RETURN(const Buffer host, AllocateHost(bytes));
  return Tracked(host.data(), bytes, host);
}

absl::StatusOr<std::unique_ptr<DeviceStream>> FakeGpu::CreateStream(StreamPriority priority) {
  LINALG_ASSIGN_OR_RETURN(std::unique_ptr<DeviceStream> inner, cpu_->CreateStream(priority));
  return std::make_unique<FakeStream>(*this, std::move(inner));
}

bool FakeGpu::OnDevice(const void* address) const {
  return !std::less<>()(address, addresses_) && std::less<>()(address, addresses_ + kAddressBytes);
}

std::byte* FakeGpu::Reachable(const void* address) const {
  auto* byte = static_cast<std::byte*>(const_cast<void*>(address));
  return OnDevice(address) ? contents_ + (byte - addresses_) : byte;
}

absl::Status FakeGpu::Launch(const Kernel& kernel, FakeStream& stream, const KernelCall& call) {
  ++launches;
  if (on_launch) LINALG_RETURN_IF_ERROR(on_launch());
  std::vector<MatrixBatch> batches(call.operands.begin(), call.operands.end());
  batches.insert(batches.end(), call.results.begin(), call.results.end());
  for (MatrixBatch& batch : batches) {
    if (batch.data != nullptr && !OnDevice(batch.data)) return Error(Reason::kInternal, "a kernel got host memory");
    batch.data = Reachable(batch.data);
  }
  stream.Enqueue([&kernel, batches, operands = call.operands.size(), count = call.count, attributes = *call.attributes,
                  patterns = std::vector(call.patterns.begin(), call.patterns.end()),
                  scratch = Reachable(call.scratch)](DeviceStream& inner) {
    const std::span<const MatrixBatch> all = batches;
    return kernel.run(inner, {count, all.first(operands), all.subspan(operands), &attributes, patterns, scratch});
  });
  return absl::OkStatus();
}

Buffer FakeGpu::Tracked(std::byte* address, int64_t bytes, const Buffer& owner) {
  std::memset(Reachable(address), kPoison, bytes);
  live_bytes += bytes;
  const auto free = [this, bytes, owner](std::byte* freed) {
    std::memset(Reachable(freed), kPoison, bytes);
    live_bytes -= bytes;
  };
  return {{address, free}, bytes};
}

}  // namespace linalg::test
