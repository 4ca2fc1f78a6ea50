// Lays out buffers in memory, so that those which are never live together share bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/graph/dataflow.h"

namespace linalg {

struct LiveBuffer {
  int64_t bytes = 0;
  Lifetime lifetime;
  bool is_separate = false;  // It needs an allocation of its own, which others may use outside its lifetime.
};

// The most bytes that are live during any one step. No layout takes fewer.
int64_t PeakBytes(std::span<const LiveBuffer> buffers);

struct Address {
  bool operator==(const Address&) const = default;

  size_t allocation = 0;
  int64_t offset = 0;  // A multiple of the alignment.
};

// The allocations are those of the separate buffers, in order, and then the arena.
struct BufferLayout {
  int64_t arena_bytes = 0;
  std::vector<Address> addresses;  // By buffer.
};

// Largest first, each buffer takes the lowest address that is free throughout its lifetime.
BufferLayout PackBuffers(std::span<const LiveBuffer> buffers, int64_t alignment);

}  // namespace linalg
