#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "core/backend/backend.h"

namespace linalg::test {

// A device that computes with the CPU back end, but is as strict as a real one. Its memory faults when the host
// touches it, its kernels refuse host memory, its streams do nothing until they are waited for, and freed memory is
// overwritten.
class FakeGpu final : public Backend {
 public:
  static constexpr int64_t kTileBytes = 4096;  // Tiny, so that small batches are cut up.

  // It has one stream for large calls.
  FakeGpu(std::unique_ptr<Backend> cpu, int64_t memory_bytes);
  ~FakeGpu() override;

  const BackendInfo& info() const override { return info_; }
  const KernelTable& kernels() const override { return kernels_; }
  absl::StatusOr<Buffer> Allocate(int64_t bytes) override;
  absl::StatusOr<Buffer> AllocateStaging(int64_t bytes) override;
  absl::StatusOr<std::unique_ptr<DeviceStream>> CreateStream(StreamPriority priority) override;

  void RemoveKernel(std::string_view operation, DType dtype) { kernels_.erase({operation, dtype}); }

  // Called on each launch and each allocation, which fail if they do. Set them while no call runs.
  std::function<absl::Status()> on_launch;
  std::function<absl::Status()> on_allocate;

  std::atomic<int64_t> launches = 0;
  std::atomic<int64_t> bytes_in = 0;    // Copied from the host.
  std::atomic<int64_t> bytes_out = 0;   // Copied to the host.
  std::atomic<int64_t> live_bytes = 0;  // Device and staging memory not yet freed.

 private:
  class FakeStream;

  bool OnDevice(const void* address) const;
  // Where the bytes of a device address really are; a host address is unchanged.
  std::byte* Reachable(const void* address) const;
  absl::Status Launch(const Kernel& kernel, FakeStream& stream, const KernelCall& call);
  Buffer Tracked(std::byte* address, int64_t bytes, const Buffer& owner);

  std::unique_ptr<Backend> cpu_;
  BackendInfo info_;
  KernelTable kernels_;
  std::byte* addresses_;  // Handed out once each, and never accessible.
  std::byte* contents_;
  std::atomic<int64_t> next_ = 0;
};

}  // namespace linalg::test
