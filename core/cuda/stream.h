#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/cuda/device.h"
#include "core/cuda/vendor.h"
#include "core/backend/backend.h"

namespace linalg::cuda {

// A stream with its own cuBLAS handle, bound to it once.
class CudaLane final : public Lane {
 public:
  static absl::StatusOr<std::unique_ptr<Lane>> Create(const Device& device, LanePriority priority);
  ~CudaLane() override;

  absl::Status Copy(std::byte* destination, const std::byte* source, int64_t bytes) override;
  absl::StatusOr<std::optional<IndexFault>> FindIndexFault(const MatrixBatch& indices, int64_t count, int64_t lowest,
                                                           int64_t highest) override;
  absl::Status Wait() override;

  // Zeroes `count` dense items that follow one another.
  absl::Status Clear(int64_t count, const MatrixBatch& batch);

  // Waits, and then asks whether the caller still wants the result. For kernels that can run long.
  absl::Status Checkpoint(const KernelCall& call);

  // Waits for kernels that watch stop_flag(), and raises it if the caller gives up meanwhile.
  absl::Status Supervise(const KernelCall& call);

  const int32_t* stop_flag() const { return flags_.get(); }
  // For a kernel to say that it needs another launch. It may be read after Wait().
  int32_t* unfinished_flag() const { return flags_.get() + 1; }
  const Device& device() const { return device_; }
  cudaStream_t stream() const { return stream_.get(); }
  Blas& blas() { return blas_; }

 private:
  CudaLane(const Device& device, Stream stream, Blas blas, Owned<uint64_t*, cudaFree> answer,
           Owned<int32_t*, cudaFreeHost> flags);

  template <class T>
  absl::StatusOr<T> Fetch(const T* on_device);

  const Device& device_;
  Stream stream_;
  Blas blas_;
  Owned<uint64_t*, cudaFree> answer_;    // Where a search on the device leaves its result.
  Owned<int32_t*, cudaFreeHost> flags_;  // In host memory, so that raising one waits for nothing on the device.
};

// Makes a checkpoint whenever much work has been queued since the last.
class Checkpoints {
 public:
  Checkpoints(CudaLane& lane, const KernelCall& call) : lane_(lane), call_(call) {}

  absl::Status After(double flops);

 private:
  CudaLane& lane_;
  const KernelCall& call_;
  double unchecked_flops_ = 0;
};

}  // namespace linalg::cuda
