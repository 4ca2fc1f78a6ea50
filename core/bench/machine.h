// A back end as the benchmark uses it: memory, random data, copies and kernels.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/backend/backend.h"
#include "core/verify/inputs/operands.h"
#include "core/verify/tools/status_error.h"

namespace linalg::bench {

using Batches = std::vector<MatrixBatch>;

// Works on the first `count` items, and returns once their results are complete.
using Launch = std::function<void(int64_t count)>;

inline int64_t ItemBytes(const MatrixBatch& batch) { return batch.item_stride * SizeOf(batch.dtype); }

inline std::byte* ItemData(const MatrixBatch& batch, int64_t item) {
  return static_cast<std::byte*>(batch.data) + item * ItemBytes(batch);
}

// Every method waits for its work, or throws StatusError. Memory that it hands out lasts until Recycle().
class Machine {
 public:
  using Filler = std::function<void(const verify::RandomFill&)>;

  explicit Machine(std::unique_ptr<Backend> backend, Filler filler = verify::FillOnHost)
      : backend_(std::move(backend)),
        stream_(backend_->CreateStream(StreamPriority::kNormal).value()),
        filler_(std::move(filler)) {}

  const BackendInfo& info() const { return backend_->info(); }
  DeviceStream& stream() { return *stream_; }

  void* TakeBytes(int64_t bytes);
  template <class T>
  T* Take(int64_t count) {
    return static_cast<T*>(TakeBytes(count * sizeof(T)));
  }
  // A leading dimension of 0 makes the items dense.
  MatrixBatch TakeMatrices(DType dtype, int64_t count, int64_t rows, int64_t cols, Layout layout = Layout::kColumnMajor,
                           int64_t leading_dimension = 0);
  // Takes all memory back. It stays mapped, so that the next case neither allocates nor faults pages in.
  void Recycle();

  void Fill(const verify::RandomFill& fill) { filler_(fill); }
  void CopyBytes(void* destination, const void* source, int64_t bytes);
  int32_t* Upload(const std::vector<int32_t>& indices);

  // The back end's kernel for `count` items, with its scratch memory.
  Launch PrepareKernel(std::string_view operation, int64_t count, const Batches& operands, const Batches& results,
                       const Attributes& attributes = {}, const std::vector<PatternInfo>& patterns = {});
  void RunKernel(std::string_view operation, int64_t count, const Batches& operands, const Batches& results) {
    PrepareKernel(operation, count, operands, results)(count);
  }

 private:
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<DeviceStream> stream_;
  Filler filler_;
  Buffer arena_;
  int64_t taken_bytes_ = 0;
  std::vector<Buffer> overflow_;  // What did not fit the arena.
};

}  // namespace linalg::bench
