#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/cuda/device.h"
#include "core/tensor/buffer.h"

namespace linalg::cuda {

// Device memory from a capped stream-ordered pool, which keeps what is freed for the next call. Thread-safe.
//
// It allocates and frees on a stream of its own that carries no work, so neither waits for a kernel. A buffer must not
// be in use on any stream when it is destroyed.
class DevicePool {
 public:
  // Promises `wanted_bytes`, or as much as the device can spare if that is less or `wanted_bytes` is 0.
  static absl::StatusOr<std::unique_ptr<DevicePool>> Create(const Device& device, int64_t wanted_bytes);

  int64_t promised_bytes() const { return promised_bytes_; }

  absl::StatusOr<Buffer> Allocate(int64_t bytes);

 private:
  explicit DevicePool(const Device& device) : device_(device) {}

  void Free(std::byte* data);

  const Device& device_;
  int64_t promised_bytes_ = 0;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  OwnedStream stream_;
};

}  // namespace linalg::cuda
