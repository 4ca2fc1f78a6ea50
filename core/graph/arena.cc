#include "core/graph/arena.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

namespace linalg {
namespace {

// Which bytes of one allocation are taken when.
class Allocation {
 public:
  explicit Allocation(int64_t capacity) : capacity_(capacity) {}

  // Returns the buffer's offset, or nothing if there is no room.
  std::optional<int64_t> Add(const LiveBuffer& buffer, int64_t alignment) {
    int64_t offset = 0;
    for (const Taken& other : taken_) {
      if (offset + buffer.bytes <= other.begin) break;
      if (other.lifetime.Overlaps(buffer.lifetime)) offset = std::max(offset, other.end);
    }
    if (offset + buffer.bytes > capacity_) return std::nullopt;
    const int64_t padded = (buffer.bytes + alignment - 1) / alignment * alignment;
    taken_.insert(
        std::partition_point(taken_.begin(), taken_.end(), [&](const Taken& other) { return other.begin <= offset; }),
        {offset, offset + padded, buffer.lifetime});
    return offset;
  }

 private:
  struct Taken {
    int64_t begin;
    int64_t end;
    Lifetime lifetime;
  };

  int64_t capacity_;
  absl::InlinedVector<Taken, 2> taken_;  // Sorted by `begin`.
};

}  // namespace

int64_t PeakBytes(std::span<const LiveBuffer> buffers) {
  std::vector<int64_t> changes(1);  // By step.
  for (const LiveBuffer& buffer : buffers) {
    changes.resize(std::max(changes.size(), buffer.lifetime.last + 2));
    changes[buffer.lifetime.first] += buffer.bytes;
    changes[buffer.lifetime.last + 1] -= buffer.bytes;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return *std::max_element(changes.begin(), changes.end());
}

BufferLayout PackBuffers(std::span<const LiveBuffer> buffers, int64_t alignment) {
  BufferLayout layout{.addresses = std::vector<Address>(buffers.size())};
  absl::InlinedVector<Allocation, 8> allocations;
  absl::InlinedVector<size_t, 8> others;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].is_separate) {
      layout.addresses[i].allocation = allocations.size();
      allocations.emplace_back(buffers[i].bytes).Add(buffers[i], alignment);
    } else if (buffers[i].bytes > 0) {
      others.push_back(i);
    }
  }
  const size_t arena = allocations.size();
  allocations.emplace_back(std::numeric_limits<int64_t>::max());

  // Of equal sizes the latest goes first, so that a chain alternates backwards from the allocation of its result.
  const auto key = [&](size_t i) { return std::tuple(buffers[i].bytes, buffers[i].lifetime.last, i); };
  std::sort(others.begin(), others.end(), [&](size_t a, size_t b) { return key(a) > key(b); });
  for (const size_t i : others) {
    for (size_t k = 0; k <= arena; ++k) {
      const std::optional<int64_t> offset = allocations[k].Add(buffers[i], alignment);
      if (!offset) continue;
      layout.addresses[i] = {k, *offset};
      if (k == arena) layout.arena_bytes = std::max(layout.arena_bytes, *offset + buffers[i].bytes);
      break;
    }
  }
  return layout;
}

}  // namespace linalg
