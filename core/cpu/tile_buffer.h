#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/container/fixed_array.h"
#include "core/cpu/matrix.h"

namespace linalg::cpu {

// Uninitialized room for one tile, which starts on a cache line. It is on the stack if it is small.
template <class T>
class TileBuffer {
 public:
  explicit TileBuffer(int64_t size) : bytes_(size * sizeof(T) + kCacheLineBytes) {}

  T* data() {
    const uintptr_t padding = -reinterpret_cast<uintptr_t>(bytes_.data()) % kCacheLineBytes;
    return reinterpret_cast<T*>(bytes_.data() + padding);
  }

 private:
  absl::FixedArray<std::byte, 16384 + kCacheLineBytes> bytes_;
};

}  // namespace linalg::cpu
