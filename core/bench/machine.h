// A back end as the benchmark uses it: memory, random data, copies and kernels.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/backend/backend.h"
#include "core/tensor/view.h"
#include "core/verify/inputs/operands.h"

namespace linalg::bench {

using Batches = std::vector<MatrixBatch>;

// Works on the first `count` items, and returns once their results are complete.
using Launch = std::function<absl::Status(int64_t count)>;

using Filler = std::function<absl::Status(const verify::RandomFill&)>;
absl::Status FillOnHost(const verify::RandomFill& fill);

inline int64_t ItemBytes(const MatrixBatch& batch) { return batch.item_stride * SizeOf(batch.dtype); }

inline std::byte* ItemData(const MatrixBatch& batch, int64_t item) {
  return static_cast<std::byte*>(batch.data) + item * ItemBytes(batch);
}

// Every method waits for its work. Memory that it hands out lasts until Recycle().
class Machine {
 public:
  static absl::StatusOr<Machine> Create(std::unique_ptr<Backend> backend, Filler filler);

  const BackendInfo& info() const { return backend_->info(); }
  DeviceStream& stream() { return *stream_; }

  absl::StatusOr<std::byte*> Take(int64_t bytes);
  // A leading dimension of 0 makes the items dense.
  absl::StatusOr<MatrixBatch> TakeMatrices(DType dtype, int64_t count, int64_t rows, int64_t cols, Layout layout,
                                           int64_t leading_dimension = 0);
  // Takes all memory back. It stays mapped, so that the next case neither allocates nor faults pages in.
  absl::Status Recycle();

  absl::Status Fill(const verify::RandomFill& fill) { return filler_(fill); }
  absl::Status CopyBytes(std::byte* destination, const std::byte* source, int64_t bytes);
  absl::StatusOr<int32_t*> Upload(const std::vector<int32_t>& indices);
  // From any strides to dense items.
  absl::Status CopyMatrices(const MatrixBatch& destination, const MatrixBatch& source, int64_t count);

  // The back end's kernel for `count` items, with its scratch memory.
  absl::StatusOr<Launch> PrepareKernel(std::string_view operation, int64_t count, Batches operands, Batches results,
                                       Attributes attributes = {}, std::vector<PatternInfo> patterns = {});
  // Runs that kernel once.
  absl::Status RunKernel(std::string_view operation, int64_t count, Batches operands, Batches results);

 private:
  Machine() = default;

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<DeviceStream> stream_;
  Filler filler_;
  Buffer arena_;
  int64_t taken_bytes_ = 0;
  std::vector<Buffer> overflow_;  // What did not fit the arena.
};

}  // namespace linalg::bench
