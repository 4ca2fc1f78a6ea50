#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/matrix_batch.h"

namespace linalg {

// Deals out a kernel's scratch memory. Given none, it only adds up the sizes, so that the code which uses the memory
// also says how much it needs.
template <int64_t kAlignment>
class AlignedScratch {
 public:
  explicit AlignedScratch(std::byte* memory) : memory_(memory) {}

  int64_t used_bytes() const { return used_bytes_; }

  template <class T>
  T* Take(int64_t count) {
    std::byte* taken = memory_ == nullptr ? nullptr : memory_ + used_bytes_;
    used_bytes_ += (count * static_cast<int64_t>(sizeof(T)) + kAlignment - 1) / kAlignment * kAlignment;
    return reinterpret_cast<T*>(taken);
  }

  // Dense and column-major. A single item is broadcast.
  MatrixBatch TakeMatrices(DType dtype, int64_t count, int64_t rows, int64_t cols) {
    return {.data = Take<std::byte>(count * rows * cols * SizeOf(dtype)),
            .dtype = dtype,
            .rows = rows,
            .cols = cols,
            .item_stride = count == 1 ? 0 : rows * cols,
            .row_stride = 1,
            .col_stride = rows};
  }

 private:
  std::byte* memory_;
  int64_t used_bytes_ = 0;
};

}  // namespace linalg
